//! Tests node templates, with Karpenter's own CRDs and other people's manifests.

mod applying;
mod files;
mod placeholders;
mod planning;
mod previewing;
mod setup;
