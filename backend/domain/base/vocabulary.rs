//! The macro that declares a vocabulary, which is an enum that stands for a closed set of words.

/// Declares an enum whose variants each have a word for SQL, JSON and URLs, and a label for people.
///
/// ```text
/// vocabulary! {
///     /// How a machine is bought.
///     CapacityType {
///         OnDemand = "on-demand", "On-demand";
///         Spot = "spot", "Spot";
///     }
/// }
/// ```
///
/// The word is written once, and serde, the OpenAPI document, `Display` and `FromStr` all use it.
/// Variants compare in the order in which they are declared.
macro_rules! vocabulary {
    (
        $(#[$enum_attribute:meta])*
        $name:ident {
            $(
                $(#[$variant_attribute:meta])*
                $variant:ident = $word:tt, $label:literal;
            )+
        }
    ) => {
        $(#[$enum_attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub enum $name {
            $(
                $(#[$variant_attribute])*
                #[serde(rename = $word)]
                $variant,
            )+
        }

        #[allow(dead_code, reason = "not every vocabulary is shown on a page")]
        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for SQL, JSON and URLs.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            /// The text for people.
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => {
                        let known_words = [$($word),+].join(", ");
                        Err(format!("{word:?} is not one of {known_words}"))
                    }
                }
            }
        }
    };
}

pub(crate) use vocabulary;
