//! HTTP clients that act for a module: they reach only public addresses, and follow no redirect blindly.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use wadi_graph::{Error, ErrorKind, Result};

use crate::{Location, redacted};

pub(super) const MOST_REDIRECTS: usize = 5;

/// A grant of a name does not cover the private address that its owner may point it at. The connection
/// is made to the very addresses that were checked.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let host = name.as_str().to_owned();
            let found: Vec<SocketAddr> =
                tokio::task::spawn_blocking(move || (host, 0).to_socket_addrs()).await??.collect();
            if let Some(private) = found.iter().find(|address| !is_public(address.ip())) {
                let message =
                    format!("{} is at {}, which is not a public address", name.as_str(), private.ip());
                return Err(Error::new(ErrorKind::Denied, message)
                    .hint("if it is a server of your own, add `private_network = true` to the slot's grants")
                    .into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_reserved = matches!(
                v4.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            // Azure gives its agents this public address.
            let is_azure_host = v4 == Ipv4Addr::new(168, 63, 129, 16);
            !(v4.is_private() || v4.is_loopback() || v4.is_link_local() || is_reserved || is_azure_host)
        }
        // NAT64 and 6to4 carry an IPv4 address, and only 2000::/3 is global.
        IpAddr::V6(v6) => match v6.segments() {
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
            }
            [first, ..] => first >> 13 == 1,
        },
    }
}

/// `patience` is the longest that a server may stay silent.
pub(super) fn client(
    private_network: bool,
    redirects: Policy,
    patience: Duration,
) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("wadi/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(patience)
        .redirect(redirects);
    // A proxy would resolve the name itself, out of sight.
    let builder = if private_network { builder } else { builder.no_proxy().dns_resolver(PublicOnly) };
    builder.build().map_err(Error::wrap(ErrorKind::Io, "cannot start an HTTP client"))
}

/// The refusal inside a client's error, if that is what it is.
pub(super) fn refusal_in(error: &(dyn std::error::Error + 'static)) -> Option<Error> {
    std::iter::successors(Some(error), |error| error.source()).find_map(|error| error.downcast_ref()).cloned()
}

/// Connects object_store for a module's scans.
#[derive(Debug)]
pub(super) struct Reader(reqwest::Client);

impl Reader {
    pub fn within(grants: &[Location], private_network: bool) -> Result<Self> {
        let grants = grants.to_vec();
        let redirects = Policy::custom(move |attempt| {
            let url = attempt.url().as_str();
            let is_granted = Location::parse(url, Path::new(""))
                .is_ok_and(|to| grants.iter().any(|grant| grant.covers(&to)));
            let refusal = Error::new(
                ErrorKind::Denied,
                format!("it is redirected to {}, which is not granted", redacted(url)),
            );
            match attempt.previous().len() {
                _ if !is_granted => attempt.error(refusal),
                ..=MOST_REDIRECTS => attempt.follow(),
                _ => attempt.stop(),
            }
        });
        client(private_network, redirects, Duration::from_secs(30)).map(Self)
    }
}

impl HttpConnector for Reader {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_global_addresses_are_public() {
        let private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        for (addresses, is_public) in
            [(private, false), ("198.51.101.1 172.32.0.1 2600::1 64:ff9b::c633:6501", true)]
        {
            addresses.split(' ').for_each(|address| {
                assert_eq!(super::is_public(address.parse().unwrap()), is_public, "{address}")
            });
        }
    }
}
