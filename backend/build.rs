//! Keeps sqlx's macros away from the builder's own database, and rebuilds when an embedded folder changes.

fn main() {
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE");
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=frontend/static");
}
