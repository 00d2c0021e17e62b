//! Where a browser is installed, and how it is started.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Result};

/// Stands in a command line for the throw-away folder.
pub const FOLDER: &str = "{folder}";

const FIREFOX_PREFERENCES: &str = r#"
user_pref("webgl.force-enabled", true);
user_pref("webgl.sanitize-unmasked-renderer", false);
user_pref("dom.webgpu.enabled", true);
user_pref("dom.max_script_run_time", 0);
user_pref("browser.shell.checkDefaultBrowser", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("termsofuse.bypassNotification", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.proxy.type", 0);
"#;

const CHROMIUM_FLAGS: &str = "--headless --user-data-dir={folder} --no-first-run --no-proxy-server --use-mock-keychain \
    --password-store=basic --enable-gpu --enable-unsafe-swiftshader --enable-unsafe-webgpu \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions \
    --disable-breakpad --disable-gpu-shader-disk-cache --disable-renderer-backgrounding";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Chromium,
    Firefox,
    Webkit,
}

/// How to show a page in a browser.
pub enum Way {
    Start(Start),
    /// In the user's own browser of this name, or the default one, where glc has no say over the process.
    Open(Option<&'static str>),
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// The page's address is added to these.
    pub words: Vec<OsString>,
    /// Names and contents of files for the folder.
    pub files: Vec<(String, String)>,
    pub has_sandbox: bool,
}

pub fn way_to(name: &str) -> Result<Way> {
    let (kind, program) = match name {
        "default" => return Ok(Way::Open(None)),
        "webkit" if cfg!(target_os = "macos") => return Ok(Way::Open(Some("Safari"))),
        "chromium" => (Kind::Chromium, installed(Kind::Chromium)),
        "firefox" => (Kind::Firefox, installed(Kind::Firefox)),
        "webkit" => (Kind::Webkit, installed(Kind::Webkit)),
        path => (kind_of(path.as_ref()), which::which(path).ok()),
    };
    let program = program.ok_or_else(|| missing(name))?;
    let has_sandbox = kind != Kind::Chromium || !is_root();
    let flags = match kind {
        Kind::Chromium => CHROMIUM_FLAGS,
        Kind::Firefox => "--headless --no-remote --profile {folder}",
        Kind::Webkit => "",
    };
    let flags = flags.split_whitespace().chain((!has_sandbox).then_some("--no-sandbox")).map(OsString::from);
    let words = virtual_display(name, kind)?.into_iter().chain([program.into()]).chain(flags).collect();
    let files = (kind == Kind::Firefox).then(|| ("user.js".to_owned(), FIREFOX_PREFERENCES.to_owned()));
    Ok(Way::Start(Start { words, files: Vec::from_iter(files), has_sandbox }))
}

fn kind_of(program: &Path) -> Kind {
    let name = program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match () {
        () if ["firefox", "librewolf", "waterfox"].iter().any(|known| name.contains(known)) => Kind::Firefox,
        () if name.contains("minibrowser") => Kind::Webkit,
        () => Kind::Chromium,
    }
}

fn installed(kind: Kind) -> Option<PathBuf> {
    let (commands, in_folders): (&[&str], &[&str]) = match kind {
        Kind::Chromium => (
            &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"],
            &[
                "Chromium.app/Contents/MacOS/Chromium",
                "Google Chrome.app/Contents/MacOS/Google Chrome",
                "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
                "Chromium/Application/chrome.exe",
                "Google/Chrome/Application/chrome.exe",
                "Microsoft/Edge/Application/msedge.exe",
            ],
        ),
        Kind::Firefox => {
            (&["firefox", "firefox-esr"], &["Firefox.app/Contents/MacOS/firefox", "Mozilla Firefox/firefox.exe"])
        }
        Kind::Webkit => {
            (&[], &["webkitgtk-6.0/MiniBrowser", "webkit2gtk-4.1/MiniBrowser", "webkit2gtk-4.0/MiniBrowser"])
        }
    };
    let debian = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let of_windows =
        ["ProgramFiles", "ProgramFiles(x86)", "LocalAppData"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let folders =
        ["/Applications", &debian, "/usr/libexec", "/usr/lib"].map(PathBuf::from).into_iter().chain(of_windows);
    let folders = Vec::from_iter(folders.chain(env::home_dir().map(|home| home.join("Applications"))));
    let mut paths = in_folders.iter().flat_map(|path| folders.iter().map(move |folder| folder.join(path)));
    commands.iter().find_map(|command| which::which(command).ok()).or_else(|| paths.find(|path| path.is_file()))
}

/// The words that give it a display, if it needs one for WebGL and there is none.
fn virtual_display(name: &str, kind: Kind) -> Result<Vec<OsString>> {
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().filter_map(env::var_os).any(|display| !display.is_empty());
    if has_display || kind == Kind::Chromium || !cfg!(target_os = "linux") {
        return Ok(Vec::new());
    }
    let program = which::which("xvfb-run").map_err(|_| {
        Diagnostic::error(Code::NoDriver, format!("`{name}` has no WebGL without a display, and there is none"))
            .with_help(
                "glc gives it a virtual one if `xvfb-run` is there: `apt-get install xvfb xauth` on Debian or Ubuntu",
            )
    })?;
    Ok(vec![program.into(), "--auto-servernum".into()])
}

fn missing(name: &str) -> Diagnostic {
    let help = match name {
        "chromium" | "firefox" => {
            "install it, or give `--browser` its path; `--browser remote` takes any browser".to_owned()
        }
        "webkit" => {
            "it is Safari on macOS, and on Debian or Ubuntu the `MiniBrowser` of `webkit2gtk-driver`".to_owned()
        }
        _ => "`--browser` takes `chromium`, `firefox`, `webkit`, `default`, `remote` or a program's path".to_owned(),
    };
    let meant =
        suggest(name, ["chromium", "firefox", "webkit", "default", "remote"]).filter(|_| help.starts_with("`--"));
    Diagnostic::error(Code::NoDriver, format!("the browser `{name}` was not found")).with_helps(meant).with_help(help)
}

fn is_root() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::geteuid().is_root();
    #[cfg(not(target_os = "linux"))]
    false
}
