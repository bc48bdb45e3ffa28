//! The commands for operating a server.

use super::common::{cancel_on_signal, print};
use crate::server::{self, QuotaChanges, State};
use crate::util::cancellation::CancellationToken;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run jobs for tenants who do not trust each other
    #[command(
        after_help = "Example:\n  mapwasm serve --state /var/lib/mapwasm --listen 127.0.0.1:7878"
    )]
    Serve {
        #[command(flatten)]
        state: StateFlag,
        #[command(flatten)]
        flags: server::ServerFlags,
    },
    /// Manage a server's tenants, also while it runs
    #[command(
        subcommand,
        after_help = "Example:\n  mapwasm tenant add alice --state /var/lib/mapwasm --root /data/alice"
    )]
    Tenant(TenantCommand),
}

#[derive(clap::Args)]
pub struct StateFlag {
    /// The server's own directory
    #[arg(long = "state", value_name = "DIR", env = "MAPWASM_STATE")]
    directory: PathBuf,
}

#[derive(clap::Args)]
pub struct TenantArguments {
    name: String,
    #[command(flatten)]
    state: StateFlag,
}

#[derive(clap::Subcommand)]
pub enum TenantCommand {
    /// Add a tenant, and print the token, which is shown only now
    #[command(
        after_help = "Example:\n  mapwasm tenant add alice --state /var/lib/mapwasm --root /data/alice"
    )]
    Add {
        #[command(flatten)]
        tenant: TenantArguments,
        /// Where the tenant's data lives: a local directory, or one on HDFS or S3
        #[arg(long, value_name = "DIR")]
        root: String,
        #[command(flatten)]
        quotas: QuotaChanges,
    },
    /// Change a tenant's quotas
    #[command(
        after_help = "Example:\n  mapwasm tenant set alice --state /var/lib/mapwasm --stored 1T --weight 2"
    )]
    Set {
        #[command(flatten)]
        tenant: TenantArguments,
        #[command(flatten)]
        quotas: QuotaChanges,
    },
    /// Print a new token for a tenant; the old one stops working
    #[command(after_help = "Example:\n  mapwasm tenant rotate alice --state /var/lib/mapwasm")]
    Rotate(TenantArguments),
    /// Leave a tenant with no token; the jobs and the data stay
    #[command(after_help = "Example:\n  mapwasm tenant revoke alice --state /var/lib/mapwasm")]
    Revoke(TenantArguments),
    /// Show the tenants with their roots and quotas
    #[command(after_help = "Example:\n  mapwasm tenant list --state /var/lib/mapwasm")]
    List(StateFlag),
}

impl Command {
    pub fn execute(self, cancellation: &CancellationToken) -> Result<()> {
        match self {
            Self::Serve { state, flags } => {
                cancel_on_signal(cancellation)?;
                server::serve(&state.directory, &flags, cancellation)
            }
            Self::Tenant(TenantCommand::Add {
                tenant: TenantArguments { name, state },
                root,
                quotas,
            }) => print(State::create(&state.directory)?.add_tenant(&name, &root, &quotas)?),
            Self::Tenant(TenantCommand::Set { tenant, quotas }) => {
                State::open(&tenant.state.directory)?.change_quotas(&tenant.name, &quotas)
            }
            Self::Tenant(TenantCommand::Rotate(tenant)) => {
                print(State::open(&tenant.state.directory)?.rotate_token(&tenant.name)?)
            }
            Self::Tenant(TenantCommand::Revoke(tenant)) => {
                State::open(&tenant.state.directory)?.revoke_token(&tenant.name)
            }
            Self::Tenant(TenantCommand::List(state)) => {
                State::open(&state.directory)?.list_tenants()?.iter().try_for_each(|tenant| {
                    let revoked = if tenant.has_token { "" } else { " (revoked)" };
                    print(format!("{}{revoked}\t{}\t{}", tenant.name, tenant.root, tenant.quotas))
                })
            }
        }
    }
}
