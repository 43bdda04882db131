//! Signatures in cosign's "simple signing" form, with ECDSA P-256 keys.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{DerSignature, SigningKey, VerifyingKey};
use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, LineEnding};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use wadi_graph::{Error, ErrorKind, Result};

use crate::artifact::{Link, Manifest, to_json};
use crate::{Client, Digest, Reference};

const PAYLOAD: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const KIND: &str = "cosign container image signature";
const LARGEST_PAYLOAD: u64 = 64 << 10;
const MOST_SIGNATURES: usize = 100;

pub struct SecretKey(SigningKey);

#[derive(Clone, Debug)]
pub struct PublicKey(VerifyingKey);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Signature {
    payload: String,
    /// DER, in base64.
    signature: String,
}

fn unusable(message: &'static str) -> impl FnOnce() -> Error {
    move || Error::new(ErrorKind::Config, message).hint("`wadi hub keygen` makes a pair")
}

/// As an editor saved it, or as it stands indented in TOML.
fn tidied(pem: &str) -> String {
    Vec::from_iter(pem.trim_start_matches('\u{feff}').trim().lines().map(str::trim)).join("\n")
}

impl SecretKey {
    /// A new pair as PEM: the secret key, and the public one.
    pub fn generate() -> (String, String) {
        let key = SigningKey::generate();
        let pems = key
            .to_pkcs8_pem(LineEnding::LF)
            .ok()
            .zip(key.verifying_key().to_public_key_pem(LineEnding::LF).ok());
        pems.map(|(secret, public)| (secret.to_string(), public)).expect("a key can be spelt")
    }

    pub fn from_pem(pem: &str) -> Result<Self> {
        SigningKey::from_pkcs8_pem(&tidied(pem))
            .ok()
            .map(Self)
            .ok_or_else(unusable("it is not an unencrypted P-256 key in PKCS #8 PEM"))
    }
}

impl PublicKey {
    pub fn from_pem(pem: &str) -> Result<Self> {
        VerifyingKey::from_public_key_pem(&tidied(pem))
            .ok()
            .map(Self)
            .ok_or_else(unusable("it is not a P-256 public key in PEM"))
    }
}

impl Signature {
    /// The hub may be a mirror of the one that was signed for, but the team and the name may not differ.
    pub fn holds(&self, key: &PublicKey, repository: &str, manifest: &Digest) -> bool {
        let claim = serde_json::from_str::<Json>(&self.payload).unwrap_or_default()["critical"].take();
        let signature =
            STANDARD.decode(&self.signature).ok().and_then(|der| DerSignature::from_bytes(&der).ok());
        claim["type"] == KIND
            && claim["image"]["docker-manifest-digest"] == manifest.to_string()
            && claim["identity"]["docker-reference"]
                .as_str()
                .is_some_and(|name| name.ends_with(&format!("/{repository}")))
            && signature.is_some_and(|signature| key.0.verify(self.payload.as_bytes(), &signature).is_ok())
    }
}

fn tag_of(manifest: &Digest) -> String {
    format!("sha256-{}.sig", manifest.hex())
}

impl Client {
    fn signature_layers(&self, reference: &Reference, manifest: &Digest) -> Result<Vec<Link>> {
        let found = self.hub(&reference.hub)?.manifest(&reference.repository, &tag_of(manifest))?;
        Ok(found.as_deref().map(Manifest::parse).transpose()?.map(|own| own.layers).unwrap_or_default())
    }

    pub(crate) fn signatures(&self, reference: &Reference, manifest: &Digest) -> Result<Vec<Signature>> {
        let layers = self.signature_layers(reference, manifest)?;
        let signed =
            layers.iter().filter_map(|layer| Some((layer, layer.annotations.get(SIGNATURE)?.clone())));
        let signature = |(layer, signature)| {
            Ok(Signature {
                payload: String::from_utf8_lossy(&self.blob(reference, layer, LARGEST_PAYLOAD)?).into_owned(),
                signature,
            })
        };
        signed.rev().take(MOST_SIGNATURES).map(signature).collect()
    }

    /// Adds to the signatures that it has.
    pub(crate) fn sign(&self, reference: &Reference, manifest: &Digest, key: &SecretKey) -> Result<()> {
        // A folder's path is this machine's own business.
        let hub = reference.hub.strip_prefix("oci://").unwrap_or("layout");
        let payload = to_json(&json!({
            "critical": {
                "identity": { "docker-reference": format!("{hub}/{}", reference.repository) },
                "image": { "docker-manifest-digest": manifest },
                "type": KIND,
            },
            "optional": null,
        }));
        let signature: DerSignature = key.0.sign(&payload);
        let layer = Link::to(&payload, PAYLOAD).with(SIGNATURE, STANDARD.encode(signature.as_bytes()));
        let mut layers = self.signature_layers(reference, manifest)?;
        layers.retain(|other| other.annotations != layer.annotations);
        layers.push(layer);
        let digests: Vec<_> = layers.iter().map(|layer| &layer.digest).collect();
        let config = to_json(
            &json!({ "architecture": "", "os": "", "config": {}, "rootfs": { "type": "layers", "diff_ids": digests } }),
        );
        let signatures = Manifest::new(Link::to(&config, "application/vnd.oci.image.config.v1+json"), layers);
        self.hub(&reference.hub)?.push(
            &reference.repository,
            &tag_of(manifest),
            &to_json(&signatures),
            &[&payload, &config],
        )
    }
}
