//! Ranks pages by their links. Reads lines of two page numbers, `FROM TO`, and writes each page
//! with its rank: 0.15, plus 0.85 of the contributions of the pages that link to it.

use mapwasm_sdk::prelude::*;

#[job]
fn pagerank(
    /// The ranks have converged when a round moves none by more than this.
    #[default(0.001)]
    tolerance: f64,
    /// The maximum number of rounds.
    #[default(100)]
    rounds: u32,
) -> Job {
    let update_rank = move |id, pages: Values<Page>, out: &mut PageEmitter| {
        update_rank(tolerance, id, pages, out)
    };
    let pages = lines().map(parse_link).reduce(create_page);
    let pages = pages.repeat_while("ranks moved", rounds, |pages| {
        pages.map(distribute_rank).reduce(update_rank)
    });
    pages.map(emit_rank).sort().write()
}

/// A page, or without `links` a contribution to a page's rank.
#[derive(Data)]
struct Page {
    rank: f64,
    links: Option<Vec<u64>>,
}

type PageEmitter<'a> = Emitter<'a, u64, Page>;

fn parse_link(line: Record, out: &mut Emitter<u64, Option<u64>>) -> Result {
    let mut words = line.words();
    if let Some(from) = words.next() {
        let to = parse(words.next().context("expected two page numbers")?)?;
        out.emit(parse(from)?, Some(to));
        out.emit(to, None);
    }
    Ok(())
}

fn create_page(id: u64, links: Values<Option<u64>>, out: &mut PageEmitter) -> Result {
    out.emit(id, Page { rank: 1.0, links: Some(links.flatten().collect()) });
    Ok(())
}

fn distribute_rank((id, page): (u64, Page), out: &mut PageEmitter) -> Result {
    let links = page.links.as_deref().unwrap_or_default();
    for &to in links {
        out.emit(to, Page { rank: page.rank / links.len() as f64, links: None });
    }
    out.emit(id, page);
    Ok(())
}

/// Floats are summed here, in input order, and not in a combiner, so that every run agrees.
fn update_rank(tolerance: f64, id: u64, values: Values<Page>, out: &mut PageEmitter) -> Result {
    let mut previous = None;
    let mut received = 0.0;
    for value in values {
        if value.links.is_some() { previous = Some(value) } else { received += value.rank }
    }
    let previous = previous.context("every page emits itself")?;
    let rank = 0.15 + 0.85 * received;
    if (rank - previous.rank).abs() > tolerance {
        out.count("ranks moved", 1);
    }
    out.emit(id, Page { rank, ..previous });
    Ok(())
}

fn emit_rank((id, page): (u64, Page), out: &mut Emitter<u64, f64>) -> Result {
    out.emit(id, page.rank);
    Ok(())
}
