//! Joins orders, `ORDER,USER,AMOUNT`, to users, `USER,NAME,COUNTRY_CODE`, and looks each code up
//! in a side file of `CODE,COUNTRY`. Writes the user, the name, the country, the order and its amount.
//!
//!     mapwasm run join.wasm users=users.csv orders=orders/ out --file codes.csv#countries

use mapwasm_sdk::prelude::*;
use std::collections::BTreeMap;

#[job]
fn join() -> Result<Job> {
    let table = side_file("countries")?;
    let table = str::from_utf8(&table)?.lines().filter_map(|line| line.split_once(','));
    let countries: Countries = table.map(|(code, name)| (code.into(), name.into())).collect();
    let map = move |line: Record, out: &mut Emitter<_, _>| key_by_user(&countries, line, out);
    Ok(labelled_lines(["users", "orders"]).map(map).reduce(join_orders).write())
}

type Countries = BTreeMap<Vec<u8>, Vec<u8>>;
type Columns<'a> = (&'a [u8], &'a [u8]);
/// Whether the row is a user rather than an order, and its other columns.
type TaggedRow<'a> = (bool, Columns<'a>);

fn key_by_user(countries: &Countries, line: Record, out: &mut Emitter<&[u8], TaggedRow>) -> Result {
    let mut fields = line.fields(b',');
    match (line.label(), [fields.next(), fields.next(), fields.next()]) {
        ("users", [Some(user), Some(name), Some(code)]) => {
            out.emit(user, (true, (name, countries.get(code).map_or(code, Vec::as_slice))));
        }
        (_, [Some(order), Some(user), Some(amount)]) => out.emit(user, (false, (order, amount))),
        _ => {
            ensure!(line.trim_ascii().is_empty(), "expected three fields with commas between them")
        }
    }
    Ok(())
}

/// Users come before orders, as the inputs do.
fn join_orders(
    user: &[u8],
    mut rows: Values<TaggedRow>,
    out: &mut Emitter<&[u8], (Columns, Columns)>,
) -> Result {
    let mut users = Vec::new();
    while let Some((is_user, columns)) = rows.next() {
        if is_user {
            users.push((columns.0.to_vec(), columns.1.to_vec()));
        } else if users.is_empty() {
            out.count("orders without a user", 1);
        } else {
            users.iter().for_each(|(name, country)| out.emit(user, ((name, country), columns)));
        }
    }
    Ok(())
}
