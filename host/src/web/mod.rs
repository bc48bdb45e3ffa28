//! The HTML pages: a run's report, and a server's page for its tenants. Both use `report.js`.

mod pages;

pub use pages::{ASSETS, render_report};
