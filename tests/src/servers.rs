//! Real servers on loopback, each with a folder of its own. `scripts/servers` installs them.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::python;

pub const ACCOUNT: &str = "waditest";
/// Azure wants base64.
pub const SECRET: &str = "c2VjcmV0LW9mLXRoZS10ZXN0cw==";
pub const BUCKET: &str = "people";

pub type Environment = Vec<(&'static str, String)>;

pub fn installed(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("WADI_TEST_SERVERS").expect("`scripts/test` installs the servers, and says where");
    Path::new(&folder).join(path)
}

/// The ADBC driver of `duckdb`, `sqlite` or `postgresql`.
pub fn driver(kind: &str) -> String {
    let library = format!("adbc_driver_{kind}/libadbc_driver_{kind}.so");
    let python =
        PathBuf::from(std::env::var_os("WADI_TEST_PYTHON").expect("`scripts/test` installs the drivers"));
    let packages = || std::fs::read_dir(python.parent()?.with_file_name("lib")).ok()?.next()?.ok();
    let path = match kind {
        "duckdb" => installed("node_modules/@duckdb/node-bindings-linux-x64/libduckdb.so"),
        _ => packages().unwrap().path().join("site-packages").join(library),
    };
    path.to_str().unwrap().to_owned()
}

pub struct Server {
    pub port: u16,
    process: Child,
    pub folder: TempDir,
}

impl Server {
    fn start(command: impl FnOnce(u16, &Path) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let folder = tempfile::tempdir().unwrap();
        let process =
            command(port, folder.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { port, process, folder };
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }

    fn with_bucket(self, kind: &str) -> Self {
        python("make_buckets.py", &[kind, &self.port.to_string(), BUCKET, ACCOUNT, SECRET].map(Path::new));
        self
    }

    /// `kind` is `private`, or `public` for a client that cannot sign as S3's does.
    pub fn minio(kind: &str) -> Self {
        let server = Self::start(|port, folder| {
            let mut command = Command::new(installed("bin/minio"));
            command
                .args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")])
                .arg(folder.join("data"));
            command.envs([("MINIO_ROOT_USER", ACCOUNT), ("MINIO_ROOT_PASSWORD", SECRET)]).env("HOME", folder);
            command
                .envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
            command
        });
        server.with_bucket(kind)
    }

    pub fn azurite() -> Self {
        let server = Self::start(|port, folder| {
            let mut command = Command::new(installed("node_modules/.bin/azurite-blob"));
            command.args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string(), "--silent"]);
            command
                .args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"])
                .current_dir(folder);
            let path = format!("{}:{}", std::env::var("PATH").unwrap(), installed("bin").display());
            command.env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{SECRET}")).env("PATH", path);
            command
        });
        server.with_bucket("azure")
    }

    /// An OCI registry, for which `ACCOUNT` and `SECRET` sign in. Its catalogue has pages of two.
    pub fn registry() -> Self {
        const BCRYPT_OF_SECRET: &str = "$2b$04$/kos8cenaUTUuK.JTOc0Mu7zmDjfSjfhRDAPaJ2iHQWox7aTfx8zK";
        Self::start(|port, folder| {
            let config = serde_json::json!({
                "version": 0.1,
                "storage": { "filesystem": { "rootdirectory": folder } },
                "http": { "addr": format!("127.0.0.1:{port}") },
                "auth": { "htpasswd": { "realm": "tests", "path": folder.join("users") } },
                "catalog": { "maxentries": 2 },
            });
            std::fs::write(folder.join("users"), format!("{ACCOUNT}:{BCRYPT_OF_SECRET}")).unwrap();
            std::fs::write(folder.join("config.yml"), config.to_string()).unwrap();
            let mut command = Command::new(installed("usr/bin/docker-registry"));
            command.arg("serve").arg(folder.join("config.yml")).env("OTEL_TRACES_EXPORTER", "none");
            command
        })
    }

    /// A tracking server, which is also an OTLP receiver.
    pub fn mlflow() -> Self {
        let installed =
            std::env::var_os("WADI_TEST_MLFLOW").expect("`scripts/test` installs MLflow, and says where");
        let server = Self::start(|port, folder| {
            let mut command = Command::new(Path::new(&installed).join("bin/mlflow"));
            command.args(["server", "--host", "127.0.0.1", "--workers", "1", "--port", &port.to_string()]);
            command.envs([
                ("MLFLOW_DISABLE_TELEMETRY", "true"),
                ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false"),
            ]);
            command.current_dir(folder).env("HOME", folder);
            command
        });
        wait_until(|| {
            crate::web::send(server.port, "GET /health", "", b"").is_ok_and(|(status, _)| status == 200)
        });
        server
    }

    pub fn postgres() -> Self {
        let server = Self::start(|port, folder| {
            let program = |name: &str| {
                // It refuses to run as root, so there it is told that it is someone else.
                let is_root = folder.metadata().unwrap().uid() == 0;
                let mut command = Command::new(if is_root { "unshare" } else { "env" });
                command.args(if is_root { &["--user", "--map-user=65534"][..] } else { &[] });
                command.arg(installed(name)).arg("-D").arg(folder.join("data"));
                command
            };
            std::fs::write(folder.join("password"), SECRET).unwrap();
            let mut setup = program("bin/initdb");
            setup
                .args(["-U", ACCOUNT, "-A", "scram-sha-256", "-E", "UTF8", "--no-sync", "--pwfile"])
                .arg(folder.join("password"));
            let output = setup.output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let mut command = program("bin/postgres");
            command.args(["-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "-F"]);
            command
        });
        let mut is_ready = Command::new(installed("bin/pg_isready"));
        is_ready.args(["-q", "-h", "127.0.0.1", "-p", &server.port.to_string()]);
        wait_until(|| is_ready.status().unwrap().success());
        server
    }
}

impl Drop for Server {
    /// SIGINT has PostgreSQL take its own processes with it. Others ignore that in a background job, and
    /// MLflow now and then misses a signal.
    fn drop(&mut self) {
        let stop = format!("kill -INT {0}; kill {0}", self.process.id());
        while let Ok(None) = self.process.try_wait() {
            let _ = Command::new("sh").args(["-c", &stop]).status();
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
    }
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came about");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn postgres_url(port: u16, password: &str) -> String {
    format!(
        "postgresql://{ACCOUNT}:{}@127.0.0.1:{port}/postgres?sslmode=disable&gssencmode=disable",
        password.replace('=', "%3D")
    )
}

/// An explicit endpoint and dummy credentials for `s3`, `az` or `gs`, so that no client looks elsewhere.
pub fn credentials(scheme: &str, port: u16, secret: &str) -> Environment {
    let endpoint = format!("http://127.0.0.1:{port}");
    match scheme {
        "s3" => vec![
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_ACCESS_KEY_ID", ACCOUNT.into()),
            ("AWS_SECRET_ACCESS_KEY", secret.into()),
        ],
        "az" => vec![
            ("AZURE_STORAGE_ENDPOINT", format!("{endpoint}/{ACCOUNT}")),
            ("AZURE_ALLOW_HTTP", "true".into()),
            ("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT.into()),
            ("AZURE_STORAGE_ACCOUNT_KEY", secret.into()),
        ],
        _ => {
            let account = serde_json::json!({
                "gcs_base_url": endpoint, "disable_oauth": true, "client_email": "", "private_key": "", "private_key_id": "",
            });
            vec![("GOOGLE_SERVICE_ACCOUNT_KEY", account.to_string()), ("GOOGLE_ALLOW_HTTP", "true".into())]
        }
    }
}
