//! Reads the columns `city` and `units` of CSV or Parquet files, and writes each city with its
//! number of sales and its total of units.

use mapwasm_sdk::prelude::*;

#[job]
fn sales() -> Job {
    columns(["city", "units"]).map(parse_sale).combine(add_totals).reduce(sum_totals).write()
}

#[derive(Data, Default)]
struct Totals {
    sales: u64,
    units: i64,
}

fn parse_sale([city, units]: [Record; 2], out: &mut Emitter<&str, Totals>) -> Result {
    let city = city.text()?.trim_ascii();
    ensure!(!city.is_empty(), "a sale needs a city; remove this row if it holds totals");
    out.emit(city, Totals { sales: 1, units: parse(units.trim_ascii())? });
    Ok(())
}

fn add_totals(totals: &mut Totals, other: Totals) {
    totals.sales += other.sales;
    // In a release build `+=` would wrap around.
    totals.units = totals.units.checked_add(other.units).expect("a city's units overflow 64 bits");
}

fn sum_totals(city: &str, values: Values<Totals>, out: &mut Emitter<&str, Totals>) -> Result {
    let mut sum = Totals::default();
    values.for_each(|totals| add_totals(&mut sum, totals));
    out.emit(city, sum);
    Ok(())
}

#[test]
#[should_panic(expected = "overflow 64 bits")]
fn an_overflow_of_units_is_an_error() {
    add_totals(&mut Totals { sales: 1, units: i64::MAX }, Totals { sales: 1, units: 1 });
}

#[test]
fn units_must_be_an_integer() {
    let map = |units| mapwasm_sdk::testing::map_rows([["Oslo ", units]], parse_sale);
    assert!(matches!(map(" 3").unwrap().pairs()[..], [("Oslo", Totals { sales: 1, units: 3 })]));
    assert!(map("3.5").is_err());
}
