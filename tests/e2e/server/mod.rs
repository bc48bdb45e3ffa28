//! `mapwasm serve`, through its own commands and through curl.

mod commands;
mod durability;
mod files;
mod fixture;
mod isolation;
mod quotas;
