//! Cuts one node's cost lines into [`Piece`]s, by the pods that ran on it.
//!
//! A node at 1.00 an hour, with one pod that holds a quarter of it, gives two pieces: the whole at
//! 1.00, and the pod at 0.25. What is unrequested is their difference, and has no piece.
//!
//! If pods were not watched, that 0.75 is not known to be unrequested. Two more pieces then charge
//! it to "no pod data": one at 1.00, and one that takes the pod's 0.25 back.

use rust_decimal::Decimal;

use crate::domain::allocation::piece::{Payer, Piece};
use crate::domain::allocation::run::Run;
use crate::domain::allocation::shares::{Capacity, Fractions, Share};
use crate::domain::allocation::tally::{Tally, amount_units, rate_units};
use crate::domain::base::ids::SliceId;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::resource_figures::in_cores_and_gib;
use crate::domain::costs::unallocated::Unallocated;
use crate::domain::costs::weights;
use crate::domain::prices::per_resource::PerResource;

const ALL: Fractions = PerResource {
    cpu: Decimal::ONE,
    memory: Decimal::ONE,
    gpus: Decimal::ONE,
};

/// One node's cost lines and pods in some range, or else a cluster's fees.
#[derive(Debug, Default)]
pub struct Load {
    pub is_of_node: bool,
    pub lines: Vec<Line>,
    pub runs: Vec<Run>,
    /// Before this instant no runs were kept, and `averages` stand in for them.
    pub averaged_until: Option<Time>,
    pub averages: Vec<Average>,
    /// The times in which pods may have run unseen, without overlaps.
    pub unwatched: Vec<Range>,
}

/// A cost line.
#[derive(Debug)]
pub struct Line {
    pub slice: SliceId,
    /// `None` if the line has no price.
    pub currency: Option<String>,
    pub during: Range,
    /// Whether the line is for the machine itself, and not for a disk or fee.
    pub is_compute: bool,
    pub rate: Decimal,
    /// The parts of `rate` that pay for cores, memory and GPUs.
    pub parts: PerResource<Decimal>,
    /// How far a spot rate lies below the on-demand rate.
    pub saving: Decimal,
    /// Whether another price stands in for the true one.
    pub is_guess: bool,
    /// `None` if the node joined, and never told its size.
    pub capacity: Option<Capacity>,
}

/// A workload's average share of a node's price, which the first release kept in place of runs.
#[derive(Debug)]
pub struct Average {
    pub workload: String,
    pub during: Range,
    pub fraction: Decimal,
}

/// Says what a part of a node costs under one line.
pub struct Rates<'a> {
    pub line: &'a Line,
    /// How much each resource counts towards a share of the whole node.
    weights: Fractions,
    /// The node's cores, GiB and GPUs, or `None` if they are not known.
    amounts: Option<PerResource<Decimal>>,
}

impl<'a> Rates<'a> {
    fn of(line: &'a Line) -> Self {
        let physical = line.capacity.unwrap_or_default().physical;
        let weights = if line.parts.sum().is_zero() {
            weights::base_weights(physical)
        } else {
            line.parts.proportions()
        };
        let is_sized = physical != PerResource::default();
        Self {
            line,
            weights,
            amounts: is_sized.then(|| in_cores_and_gib(physical.map(Decimal::from))),
        }
    }

    /// The rate of the whole node.
    fn of_all(&self) -> Tally {
        self.with_resources(self.of_share(Decimal::ONE), ALL)
    }

    /// The rate of some fractions of the node's resources.
    pub fn of_fractions(&self, fractions: Fractions) -> Tally {
        let share = self.weights.zip_with(fractions, Decimal::saturating_mul);
        self.with_resources(self.of_share(share.sum()), fractions)
    }

    /// The rate of a share of the node's price, of which it is not known what it pays for.
    fn of_share(&self, share: Decimal) -> Tally {
        let mut tally = Tally {
            presence: 1,
            cost: rate_units(self.line.rate.saturating_mul(share)),
            saving: rate_units(self.line.saving.saturating_mul(share)),
            ..Tally::default()
        };
        if self.line.is_guess {
            tally.guessed_cost = tally.cost;
        }
        if self.line.is_compute {
            tally.nodes = amount_units(share);
            tally.unsized_nodes = tally.nodes;
        } else {
            tally.extras = amount_units(share);
        }
        tally
    }

    fn with_resources(&self, mut tally: Tally, fractions: Fractions) -> Tally {
        if self.line.is_compute
            && let Some(amounts) = self.amounts
        {
            let held = amounts.zip_with(fractions, Decimal::saturating_mul);
            let costs = self.line.parts.zip_with(fractions, Decimal::saturating_mul);
            tally.held = held.map(amount_units);
            tally.resource_costs = costs.map(rate_units);
            tally.unsized_nodes = 0;
        }
        tally
    }

    fn piece<'b>(&self, payer: Payer<&'b str>, during: Range, rate: Tally) -> Piece<'b> {
        Piece {
            slice: self.line.slice,
            payer,
            during,
            rate,
        }
    }
}

/// The same rate, for a piece that only corrects another and is no reason to show its payer.
fn absent(rate: Tally) -> Tally {
    Tally {
        presence: 0,
        ..rate
    }
}

fn only_gpus(fractions: Fractions) -> Fractions {
    PerResource {
        gpus: fractions.gpus,
        ..PerResource::default()
    }
}

impl Load {
    /// Calls `visit` for each line, with the shares that the runs had of the node at its size then.
    pub fn visit_lines<'a>(&'a self, mut visit: impl FnMut(&Rates, &[Share<'a>])) {
        let mut capacities = Vec::new();
        for line in &self.lines {
            if !capacities.contains(&line.capacity) {
                capacities.push(line.capacity);
            }
        }
        for capacity in capacities {
            let shares = match capacity {
                Some(capacity) => capacity.shares(&self.runs),
                None => Vec::new(),
            };
            for line in self.lines.iter().filter(|line| line.capacity == capacity) {
                visit(&Rates::of(line), &shares);
            }
        }
    }

    /// Gives `take` each piece of the load.
    pub fn split<'a>(&'a self, mut take: impl FnMut(Piece<'a>)) {
        self.visit_lines(|rates, shares| {
            let line = rates.line;
            if line.capacity.is_none() {
                let reason = if self.is_of_node {
                    Unallocated::NoNodeSize
                } else {
                    Unallocated::ClusterFees
                };
                take(rates.piece(Payer::Whole, line.during, absent(rates.of_all())));
                take(rates.piece(Payer::Unallocated(reason), line.during, rates.of_all()));
                return;
            }

            let gap_edges = self.unwatched.iter().flat_map(|gap| [gap.from, gap.to]);
            for during in line.during.cut_at(gap_edges.chain(self.averaged_until)) {
                self.split_stretch(rates, shares, during, &mut take);
            }
        });
    }

    /// Splits a time that is all watched or all unwatched, and has either runs or averages.
    fn split_stretch<'a>(
        &'a self,
        rates: &Rates,
        shares: &[Share<'a>],
        during: Range,
        take: &mut impl FnMut(Piece<'a>),
    ) {
        let is_averaged = self.averaged_until.is_some_and(|until| during.from < until);
        let whole;
        let of_pods;
        if is_averaged {
            whole = rates.of_share(Decimal::ONE);
            of_pods = self.pieces_of_averages(rates, during);
        } else {
            whole = rates.of_all();
            of_pods = pieces_of_runs(rates, shares, during);
        }

        let is_watched = self
            .unwatched
            .iter()
            .all(|gap| gap.within(during).is_none());
        if is_watched {
            take(rates.piece(Payer::Whole, during, whole));
        } else {
            // What the known pods leave may have been used by others.
            let payer = Payer::Unallocated(Unallocated::NoPodData);
            take(rates.piece(Payer::Whole, during, absent(whole)));
            take(rates.piece(payer, during, whole));
            for piece in &of_pods {
                take(
                    rates
                        .piece(payer, piece.during, absent(piece.rate))
                        .negated(),
                );
            }
        }
        if is_watched && !is_averaged {
            split_claimed_gpus(rates, shares, during, take);
        }
        for piece in of_pods {
            take(piece);
        }
    }

    fn pieces_of_averages(&self, rates: &Rates, range: Range) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for average in &self.averages {
            if let Some(during) = average.during.within(range) {
                let payer = Payer::Pods {
                    name: average.workload.as_str(),
                    owner: None,
                };
                pieces.push(rates.piece(payer, during, rates.of_share(average.fraction)));
            }
        }
        pieces
    }
}

fn pieces_of_runs<'a>(rates: &Rates, shares: &[Share<'a>], range: Range) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for share in shares {
        if let Some(during) = share.during.within(range) {
            let payer = Payer::Pods {
                name: share.run.terms.workload.as_str(),
                owner: share.run.terms.owner,
            };
            pieces.push(rates.piece(payer, during, rates.of_fractions(share.fractions)));
        }
    }
    pieces
}

/// While a pod that claims devices is on the node, it is not known who holds the GPUs that no pod
/// requests.
fn split_claimed_gpus<'a>(
    rates: &Rates,
    shares: &[Share],
    range: Range,
    take: &mut impl FnMut(Piece<'a>),
) {
    if rates.line.capacity.unwrap_or_default().physical.gpus == 0 {
        return;
    }
    let claims = shares.iter().filter(|share| share.run.terms.claims_devices);
    let claimed_times = claims.filter_map(|share| share.during.within(range));

    let payer = Payer::Unallocated(Unallocated::ClaimedGpus);
    for claimed in Range::merged(claimed_times.collect()) {
        take(rates.piece(payer, claimed, rates.of_fractions(only_gpus(ALL))));
        for share in shares {
            if let Some(during) = share.during.within(claimed) {
                let requested = rates.of_fractions(only_gpus(share.fractions));
                take(rates.piece(payer, during, absent(requested)).negated());
            }
        }
    }
}
