//! Amazon S3, and stores that speak its protocol.

wadi_plugin_storage::storage_nodes!(|bucket| format!("s3://{bucket}"));
