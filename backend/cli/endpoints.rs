//! The flags that say where the clouds' services are. Each cloud lists its own.
//!
//! Their defaults are not left to clap, because `--offline` takes the defaults away and keeps the
//! URLs that were given.

use std::collections::HashMap;

use clap::{Arg, ArgMatches, Command};
use url::Url;

use crate::collect::clouds;
use crate::collect::clouds::endpoint::{Endpoint, Endpoints};

/// The URLs that were given, by their flags.
#[derive(Default)]
pub struct Args(HashMap<&'static str, Url>);

impl Args {
    /// The URLs that may be contacted.
    pub fn resolve(&self, offline: bool) -> Endpoints {
        let mut endpoints = Endpoints::new(!offline);
        for endpoint in clouds::endpoints() {
            let given = self.0.get(endpoint.flag).cloned();
            endpoints.add(endpoint, given);
        }
        endpoints
    }
}

impl clap::Args for Args {
    fn augment_args(command: Command) -> Command {
        command.args(clouds::endpoints().map(flag_of))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Args {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut args = Self::default();
        args.update_from_arg_matches(matches)?;
        Ok(args)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for endpoint in clouds::endpoints() {
            if let Some(url) = matches.get_one::<Url>(endpoint.flag) {
                self.0.insert(endpoint.flag, url.clone());
            }
        }
        Ok(())
    }
}

fn flag_of(endpoint: &Endpoint) -> Arg {
    let help = match endpoint.default_url {
        Some(default_url) => format!("{} [default: {default_url}]", endpoint.help),
        None => endpoint.help.to_owned(),
    };
    Arg::new(endpoint.flag)
        .long(endpoint.flag)
        .env(endpoint.variable)
        .value_name("URL")
        .value_parser(base_url)
        .help(help)
        .help_heading("Endpoints")
}

/// Parses a flag that takes the URL of a web service.
pub fn base_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("it must be an http:// or https:// URL"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offline_only_the_urls_that_were_given_may_be_contacted() {
        let given: Url = "http://127.0.0.1:9000".parse().unwrap();
        let args = Args(HashMap::from([("azure-url", given.clone())]));
        let offline = args.resolve(true);
        let online = args.resolve(false);

        for endpoint in clouds::endpoints() {
            if endpoint.flag == "azure-url" {
                assert_eq!(offline.get(endpoint), Some(&given));
                assert_eq!(online.get(endpoint), Some(&given));
            } else {
                assert_eq!(offline.get(endpoint), None);
                let has_default = endpoint.default_url.is_some();
                assert_eq!(online.get(endpoint).is_some(), has_default);
            }
        }
    }
}
