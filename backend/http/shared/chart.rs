//! Laying out stacked bar charts. x is a percentage and y is in pixels, so that text never scales.

const TOP: f64 = 12.0;
/// Room below the plot for the labels of the columns.
const FOOT: f64 = 24.0;
const MOST_LABELS: usize = 6;

pub struct Series {
    pub name: String,
    /// A class of the stylesheet.
    pub tone: &'static str,
    /// A symbol of the sprite, drawn on the bars that have room for it.
    pub mark: Option<&'static str>,
    /// One for each column. A negative one is drawn below the axis.
    pub points: Vec<Point>,
}

pub struct Point {
    pub value: f64,
    pub text: String,
    /// Leads to the rows behind it.
    pub link: String,
}

pub struct BarChart {
    pub title: String,
    pub height: f64,
    pub columns: Vec<String>,
    pub series: Vec<Series>,
    pub bands: Vec<Band>,
    /// The finest that the axis may be divided.
    pub least_step: f64,
    /// Whether the last column is still filling.
    pub partial: bool,
    /// Writes a value of the axis.
    pub tick: Box<dyn Fn(f64) -> String + Send>,
}

/// A hatched stretch of the x axis.
pub struct Band {
    pub x: f64,
    pub width: f64,
}

pub struct Bar<'a> {
    pub series: &'a Series,
    pub point: &'a Point,
    pub column: &'a str,
    pub x: f64,
    pub width: f64,
    pub y: f64,
    pub height: f64,
    pub partial: bool,
}

/// The axis: its lowest and highest values, and the step between gridlines.
struct Scale {
    low: f64,
    high: f64,
    step: f64,
}

impl BarChart {
    fn scale(&self) -> Scale {
        let extreme = |sign: f64| {
            let stack = |column: usize| {
                self.series
                    .iter()
                    .map(|series| (series.points[column].value * sign).max(0.0))
                    .sum::<f64>()
            };
            (0..self.columns.len()).map(stack).fold(0.0, f64::max)
        };
        let (above, below) = (extreme(1.0), extreme(-1.0));
        let rough = if above + below > 0.0 {
            ((above + below) / 5.0).max(self.least_step)
        } else {
            1.0
        };
        let magnitude = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * magnitude)
            .into_iter()
            .find(|step| *step >= rough)
            .unwrap_or(magnitude * 10.0);
        Scale {
            low: -(below / step).ceil() * step,
            high: (above / step).ceil().max(1.0) * step,
            step,
        }
    }

    fn y(&self, scale: &Scale, value: f64) -> f64 {
        (TOP + (scale.high - value) / (scale.high - scale.low) * (self.height - TOP - FOOT)).round()
    }

    /// Each gridline's place and label, and whether it is the axis.
    pub fn gridlines(&self) -> Vec<(f64, String, bool)> {
        let scale = self.scale();
        let steps =
            (scale.low / scale.step).round() as i32..=(scale.high / scale.step).round() as i32;
        steps
            .map(|step| f64::from(step) * scale.step)
            .map(|value| (self.y(&scale, value), (self.tick)(value), value == 0.0))
            .collect()
    }

    pub fn bars(&self) -> Vec<Bar<'_>> {
        let (scale, slot) = (self.scale(), 100.0 / self.columns.len() as f64);
        let mut bars = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let mut stacks = [0.0, 0.0];
            for (series, point) in self
                .series
                .iter()
                .map(|series| (series, &series.points[index]))
                .filter(|(_, point)| point.value != 0.0)
            {
                let stack = &mut stacks[usize::from(point.value < 0.0)];
                let (from, to) = (self.y(&scale, *stack), self.y(&scale, *stack + point.value));
                *stack += point.value;
                let partial = self.partial && index + 1 == self.columns.len();
                let (x, width) = (slot * (index as f64 + 0.16), slot * 0.68);
                bars.push(Bar {
                    series,
                    point,
                    column,
                    x,
                    width,
                    y: from.min(to),
                    height: ((from - to).abs() - 1.0).max(1.0),
                    partial,
                });
            }
        }
        bars
    }

    /// A few of the columns' labels, counted back from the last, with their places.
    pub fn labels(&self) -> Vec<(f64, &str)> {
        let slot = 100.0 / self.columns.len() as f64;
        let chosen = self
            .columns
            .iter()
            .enumerate()
            .rev()
            .step_by(self.columns.len().div_ceil(MOST_LABELS).max(1));
        chosen
            .map(|(index, label)| (slot * (index as f64 + 0.5), label.as_str()))
            .collect()
    }
}

/// The points of a line in a box of 112 by 20 pixels. It begins with the first cost, since what came before is not known.
pub fn sparkline(values: &[f64]) -> String {
    let highest = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let step = 112.0 / values.len().saturating_sub(1).max(1) as f64;
    let points = values
        .iter()
        .enumerate()
        .skip_while(|(_, value)| **value == 0.0)
        .map(|(index, value)| {
            format!(
                "{:.1},{:.1}",
                index as f64 * step,
                19.0 - value / highest * 18.0
            )
        });
    points.collect::<Vec<_>>().join(" ")
}

/// A value of an axis in few characters, such as `2k`.
pub fn short(value: f64) -> String {
    let (size, unit) = [(1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(size, _)| value.abs() >= *size)
        .unwrap_or((1.0, ""));
    format!("{}{unit}", (value / size * 1e8).round() / 1e8)
}
