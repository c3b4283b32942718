//! An OpenStack account, from `clouds.yaml` or the `OS_*` variables, as the stock clients find it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::Url;
use serde_json::{Map, Value, json};

use super::keystone::KeystoneAccount;
use crate::input::{decode_text, yaml};
use crate::system::net::parse_url;
use crate::system::variable;

/// The stock clients' name for the cloud that the variables describe.
pub const FROM_VARIABLES: &str = "envvars";
/// What variables may add to a cloud from a file. The others could be left over from another cloud.
const SUPPLEMENTS: [&str; 3] = ["password", "application_credential_secret", "region_name"];

/// A cloud's settings. Those under `auth` are at the top level here, as they are in the variables.
pub struct Cloud(BTreeMap<String, String>);

impl Cloud {
    pub fn without_keystone() -> Self {
        Self([("auth_type".into(), "none".into())].into())
    }

    pub fn is_in_variables() -> bool {
        variable("OS_CLOUD").or_else(|| variable("OS_AUTH_URL")).is_some()
    }

    pub fn find(name: &str) -> anyhow::Result<Self> {
        let name = if name == FROM_VARIABLES { variable("OS_CLOUD") } else { Some(name.into()) };
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let variables = names.filter_map(|name| Some((name.strip_prefix("OS_")?.to_lowercase(), variable(&name)?)));
        let Some(name) = name.filter(|name| name != FROM_VARIABLES) else { return Ok(Self(variables.collect())) };

        let mut cloud = Self(variables.filter(|(key, _)| SUPPLEMENTS.contains(&&**key)).collect());
        let path = locate("OS_CLIENT_CONFIG_FILE", "clouds").with_context(|| {
            format!("there is no clouds.yaml for the cloud `{name}` in this directory, ~/.config/openstack or /etc/openstack; OS_CLIENT_CONFIG_FILE can name one")
        })?;
        let clouds = read_clouds(&path)?;
        cloud.add(clouds.get(&name).with_context(|| {
            let names = clouds.keys().cloned().collect::<Vec<_>>().join(", ");
            format!("{} has no cloud `{name}`; it has: {names}", path.display())
        })?);
        if let Some(path) = locate("OS_CLIENT_SECURE_FILE", "secure")
            && let Some(secrets) = read_clouds(&path)?.get(&name)
        {
            cloud.add(secrets);
        }
        Ok(cloud)
    }

    fn add(&mut self, entry: &Value) {
        // Like the stock clients, use the first of a list of regions.
        let first = &entry["regions"][0];
        self.0.extend(first.as_str().or(first["name"].as_str()).map(|name| ("region_name".into(), name.into())));
        for (key, value) in [entry, &entry["auth"]].into_iter().filter_map(Value::as_object).flatten() {
            if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
                self.0.insert(key.replace('-', "_"), text.into());
            }
        }
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn require(&self, key: &str) -> anyhow::Result<&str> {
        self.get(key).with_context(|| {
            format!("the OpenStack account has no `{key}`; set that in clouds.yaml, or OS_{}", key.to_uppercase())
        })
    }

    pub fn ca(&self) -> Option<PathBuf> {
        self.get("cacert").map(Into::into)
    }

    pub fn heat_url(&self) -> anyhow::Result<Option<Url>> {
        let key = "orchestration_endpoint_override";
        self.get(key).map(parse_url).transpose().map_err(|fault| anyhow!("`{key}`: {fault}"))
    }

    /// None if the cloud asks for no token.
    pub fn account(&self, heat_url: Option<Url>) -> anyhow::Result<Option<KeystoneAccount>> {
        let application = self.get("application_credential_id").or(self.get("application_credential_name"));
        let default_type = if application.is_some() { "v3applicationcredential" } else { "password" };
        let auth = match self.get("auth_type").unwrap_or(default_type) {
            "none" | "noauth" => return Ok(None),
            "password" | "v3password" => self.by_password(),
            "v3applicationcredential" => self.by_application_credential(),
            other => bail!("the `auth_type` is `{other}`; use `password` or `v3applicationcredential`"),
        };
        let needs_profile = self.get("profile").is_some() && self.get("auth_url").is_none();
        ensure!(!needs_profile, "a vendor's `profile` is not read; give its `auth_url`");
        let url = parse_url(self.require("auth_url")?).map_err(|fault| anyhow!("`auth_url`: {fault}"))?;
        let interface = self.get("interface").or(self.get("endpoint_type")).unwrap_or("public").trim_end_matches("URL");
        let region = self.get("region_name").map(Into::into);
        Ok(Some(KeystoneAccount { url, auth: auth?, region, interface: interface.into(), heat_url }))
    }

    fn by_password(&self) -> anyhow::Result<Value> {
        let mut user = self.named("user", "username")?;
        user["password"] = self.require("password")?.into();
        let project = self.named("project", "project_name");
        let project = project.or_else(|error| self.named("tenant", "tenant_name").or(Err(error)))?;
        let identity = json!({ "methods": ["password"], "password": { "user": user } });
        Ok(json!({ "identity": identity, "scope": { "project": project } }))
    }

    /// An application credential belongs to one project, so Keystone refuses a scope with it.
    fn by_application_credential(&self) -> anyhow::Result<Value> {
        let mut credential = match (self.get("application_credential_id"), self.get("application_credential_name")) {
            (None, Some(name)) => json!({ "name": name, "user": self.named("user", "username")? }),
            _ => json!({ "id": self.require("application_credential_id")? }),
        };
        credential["secret"] = self.require("application_credential_secret")?.into();
        Ok(json!({ "identity": { "methods": ["application_credential"], "application_credential": credential } }))
    }

    /// A user or a project: by its id, or by its name within a domain.
    fn named(&self, kind: &str, name_key: &str) -> anyhow::Result<Value> {
        if let Some(id) = self.get(&format!("{kind}_id")) {
            return Ok(json!({ "id": id }));
        }
        let keys = [format!("{kind}_domain"), "domain".into(), "default_domain".into()];
        let mut keys = keys.iter().flat_map(|key| ["id", "name"].map(|by| (format!("{key}_{by}"), by)));
        let domain = keys.find_map(|(key, by)| Some(json!({ by: self.get(&key)? })));
        let domain = domain.unwrap_or_else(|| json!({ "id": self.get("default_domain").unwrap_or("default") }));
        Ok(json!({ "name": self.require(name_key)?, "domain": domain }))
    }
}

fn locate(by_variable: &str, stem: &str) -> Option<PathBuf> {
    let config = variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
    let dirs = [Some(".".into()), config.map(|config| config.join("openstack")), Some("/etc/openstack".into())];
    let names = ["yaml", "yml", "json"].map(|ending| format!("{stem}.{ending}"));
    let mut files = dirs.iter().flatten().flat_map(|dir| names.iter().map(|name| dir.join(name)));
    variable(by_variable).map(Into::into).or_else(|| files.find(|file| file.is_file()))
}

fn read_clouds(path: &Path) -> anyhow::Result<Map<String, Value>> {
    // A password or an id can look like a number.
    let as_text = |word: &str| if matches!(word, "null" | "~") { Value::Null } else { word.into() };
    let read = || match yaml::parse(&decode_text(&std::fs::read(path)?)?, as_text)?.get_mut("clouds").map(Value::take) {
        Some(Value::Object(clouds)) => Ok(clouds),
        _ => bail!("it has no map called `clouds`"),
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
