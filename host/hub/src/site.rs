//! A hub as a static site. maud escapes all that authors wrote, and the policy allows no script but the search's.

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use wadi_graph::{Graph, Result};
use wadi_picture::{Format, Picture, View};

use crate::{Card, Client, Listing};

const POLICY: &str = "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'";
/// No picture of more than this can be read.
const MOST_DRAWN: usize = 300;

/// `top` leads from the page to the site's own folder.
fn page(title: &str, top: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href={ (top) "site.css" };
            }
            body { header { a href={ (top) "index.html" } { "Wadi modules" } } main { (body) } }
        }
    };
    page.into_string()
}

fn path(listing: &Listing) -> String {
    format!("modules/{}.html", listing.repository)
}

fn front(listings: &[Listing]) -> Markup {
    html! {
        input #search type="search" placeholder="Search by name, team, node or tag" aria-label="Search" autofocus;
        p #count aria-live="polite" { (listings.len()) " modules" }
        ul #modules {
            @for listing in listings {
                li data-text=(listing.texts().join(" ")) {
                    a href=(path(listing)) { (listing.repository) } " " span.faint { (listing.version.to_string()) }
                    @for need in &listing.needs { " " span.need { "needs " (need) } }
                    p { (listing.description) }
                }
            }
        }
        script src="search.js" {}
    }
}

fn module(listing: &Listing, card: &Card, file: Option<&String>) -> Result<Markup> {
    let graph = Graph::of_module(card.descriptor.clone());
    let draw = || Picture::new(&graph, &View { hide_legend: true, ..View::default() })?.render(Format::Svg);
    let (picture, needs) =
        ((1..=MOST_DRAWN).contains(&graph.nodes().len()).then(draw).transpose()?, graph.needs());
    Ok(html! {
        h1 { (listing.repository) " " span.faint { (listing.version.to_string()) } }
        p { (card.description) }
        pre.command { "wadi add '" (listing.reference().to_string()) "'" }
        @if let Some(file) = file {
            p { a href={ "../../playground/index.html#module=../" (file) } { "Open in the playground" } }
        }
        dl {
            dt { "Owners" } dd { (card.owners.join(", ")) }
            dt { "Licence" } dd { (card.license) }
            dt { "Needs" } dd { @if needs.is_empty() { "nothing" } @for need in &needs { div { (need.to_string()) } } }
            dt { "Versions" } dd {
                @for (version, is_yanked) in listing.versions.iter().rev() {
                    @if *is_yanked { s title="yanked" { (version.to_string()) } } @else { (version.to_string()) } " "
                }
            }
            dt { "Digest" } dd { code { (listing.manifest.to_string()) } }
        }
        @if !card.readme.is_empty() { h2 { "About" } pre.readme { (card.readme) } }
        // The picture has escaped its own text.
        @if let Some(picture) = picture { h2 { "Graph" } div.graph { (PreEscaped(picture)) } }
        h2 { "Functions" }
        table {
            thead { tr { th { "Name" } th { "Type" } th { "Reads" } th { "Doc" } } }
            tbody {
                @for node in graph.functions() {
                    tr { td { code { (node.name) } } td { (node.type_name()) } td { (Vec::from_iter(node.reads()).join(", ")) } td { (node.doc) } }
                }
            }
        }
    })
}

/// Each file's path and text. If the site has a playground, `files` says where each repository's module is.
pub fn site(
    client: &Client,
    listings: &[Listing],
    files: &BTreeMap<String, String>,
) -> Result<Vec<(String, String)>> {
    let module_page = |listing: &Listing| {
        let card = client.card(&listing.reference(), &listing.manifest)?.unwrap_or_default();
        Ok((
            path(listing),
            page(&listing.repository, "../../", module(listing, &card, files.get(&listing.repository))?),
        ))
    };
    let fixed = [
        ("site.css", include_str!("site/site.css").into()),
        ("search.js", include_str!("site/search.js").into()),
        ("index.html", page("Wadi modules", "", front(listings))),
    ];
    listings.iter().map(module_page).chain(fixed.map(|(path, text)| Ok((path.to_owned(), text)))).collect()
}
