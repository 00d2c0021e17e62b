//! The flags that commands share.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::PossibleValue;
use clap::{Args, ColorChoice, ValueEnum};

use crate::diagnostic::wording::{join, suggest};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{Loader, Overrides, Script};
use crate::io::picture::PixelRange;
use crate::limits::{MAX_BLOCK, MAX_RANK, MAX_TEXTURE_SIZE, MAX_UNROLL};
use crate::run::DEFAULT_TIMEOUT;
use crate::target::{Optimization, Schedule};
use crate::{Engine, Gpu, Profile, Readback, Target};

const DEVICE: &str = "Where it runs";
const COMPUTE: &str = "Compute shaders";

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// Run again whenever a file that was used changes
    #[arg(long, global = true)]
    pub watch: bool,
    /// The WebGL version [default: the program's `targets`; for `run` and `bench` the first]
    #[arg(long, global = true)]
    pub target: Option<Targets>,
    /// The form of results and diagnostics; github and sarif are for `check`
    #[arg(long, global = true, default_value = "human")]
    pub format: Format,
    /// Silence the warnings with this code
    #[arg(long, short = 'A', global = true, value_name = "CODE", value_delimiter = ',', value_parser = code)]
    pub allow: Vec<Code>,
    /// Also run the modules in folders that are named like blur.glc.ts or blur.glc.js
    #[arg(long, global = true)]
    pub modules: bool,
    /// Give up on a run after this long [default: 20]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How many programs to work on at once [default: one for each core, up to 16]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The values of black and white in pictures [default: 0,1]
    #[arg(long, global = true, value_name = "LOW,HIGH", value_parser = pixel_range, allow_hyphen_values = true)]
    pub pixel_range: Option<PixelRange>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,

    /// The kind of device: desktop, mobile, half-float, minimum, phone, or a JSON file
    #[arg(long, global = true, help_heading = DEVICE, default_value = "desktop")]
    profile: String,
    /// auto, reference, hardware, software, a number from `glc info`, or part of a renderer's name; a list compares them
    #[arg(long, global = true, help_heading = DEVICE, default_value = "auto", env = "GLC_GPU", value_parser = gpus)]
    gpu: Gpus,
    /// Run in chromium, firefox, webkit, default, remote or the browser at a path; a list compares them
    #[arg(long, global = true, help_heading = DEVICE, value_name = "NAME", value_delimiter = ',')]
    browser: Vec<String>,
    /// Where `--browser remote` listens, such as 0.0.0.0 for a phone [default: 127.0.0.1]
    #[arg(long, global = true, help_heading = DEVICE, value_name = "ADDRESS")]
    pub listen: Option<String>,
    /// Override the profile's largest texture side
    #[arg(long, global = true, help_heading = DEVICE, value_name = "TEXELS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_TEXTURE_SIZE as u64))]
    max_texture_size: Option<u64>,
    /// How results come back from the GPU
    #[arg(long, global = true, help_heading = DEVICE, default_value = "auto")]
    pub readback: ReadbackName,
    /// Do not compare a driver's result with the reference engine's
    #[arg(long, global = true, help_heading = DEVICE)]
    pub no_cross_check: bool,

    /// The kind of shader to run; `bench` also takes both, as `fragment,compute`
    #[arg(long, global = true, help_heading = COMPUTE, default_value = "fragment", value_delimiter = ',')]
    pub engine: Vec<EngineName>,
    /// Give each compute shader as it was written, with no optimisation
    #[arg(long, global = true, help_heading = COMPUTE)]
    no_optimize: bool,
    /// Have each invocation of a compute shader give a block of outputs, such as 4x8, along the last axes
    #[arg(long, global = true, help_heading = COMPUTE, value_name = "SIZES", value_parser = block)]
    #[arg(conflicts_with = "no_optimize")]
    block: Option<Schedule>,
    /// With --block: have a workgroup make its common loads once, into shared memory
    #[arg(long, global = true, help_heading = COMPUTE, requires = "block")]
    tiles: bool,

    /// The caller, if this is a call of the JavaScript API.
    #[arg(skip)]
    pub caller: Option<Arc<Script>>,
}

/// Never empty.
#[derive(Clone)]
struct Gpus(Vec<Gpu>);

/// A comma that a space follows is part of a name, such as `llvmpipe (LLVM 15.0.6, 256 bits)`.
fn gpus(text: &str) -> Result<Gpus, std::convert::Infallible> {
    let mut names: Vec<String> = Vec::new();
    for part in text.split(',') {
        match names.last_mut() {
            Some(name) if part.starts_with(' ') && name.contains(' ') => name.extend([",", part]),
            _ => names.push(part.trim().to_owned()),
        }
    }
    Ok(Gpus(names.iter().map(|name| if name.is_empty() { Gpu::Auto } else { Gpu::named(name) }).collect()))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Targets {
    Webgl2,
    Webgl1,
    All,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EngineName {
    Fragment,
    Compute,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReadbackName {
    Auto,
    Float,
    Bytes,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Github,
    Sarif,
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Self {
        match name {
            EngineName::Fragment => Self::Fragment,
            EngineName::Compute => Self::Compute,
        }
    }
}

impl From<ReadbackName> for Readback {
    fn from(name: ReadbackName) -> Self {
        match name {
            ReadbackName::Auto => Self::Auto,
            ReadbackName::Float => Self::Float,
            ReadbackName::Bytes => Self::Bytes,
        }
    }
}

impl Shared {
    /// Those that `--gpu` and `--browser` name. Never empty.
    pub fn devices(&self) -> Vec<Gpu> {
        // A browser takes the place of a default, even that of `GLC_GPU`.
        let is_default =
            self.gpu.0 == gpus(&std::env::var("GLC_GPU").unwrap_or_default()).unwrap_or_else(|never| match never {}).0;
        let local = self.gpu.0.iter().filter(|_| self.browser.is_empty() || !is_default).cloned();
        local.chain(self.browser.iter().map(|name| Gpu::Browser(name.trim().to_owned()))).collect()
    }

    pub fn loader(&self, overrides: Overrides, reads_expected: bool) -> Loader {
        let mut loader = Loader::new(overrides, self.pixel_range, reads_expected);
        loader.caller.clone_from(&self.caller);
        loader
    }

    pub fn optimization(&self) -> Option<Optimization> {
        let schedule = self.block.clone().map(|schedule| Schedule { tiles: self.tiles, ..schedule });
        schedule.map(Optimization::With).or(self.no_optimize.then_some(Optimization::Off))
    }

    /// The targets that `--target` names, or else `own`.
    pub fn targets<'a>(&self, own: &'a [Target]) -> &'a [Target] {
        match self.target {
            Some(Targets::Webgl2) => &[Target::Webgl2],
            Some(Targets::Webgl1) => &[Target::Webgl1],
            Some(Targets::All) => &Target::ALL,
            None => own,
        }
    }

    /// The file that `--profile` names, unless it names a built-in profile.
    pub fn profile_file(&self) -> Option<&std::path::Path> {
        Profile::named(&self.profile).is_none().then(|| self.profile.as_ref())
    }

    pub fn profile(&self) -> Result<Profile> {
        let profile = match self.profile_file() {
            Some(file) if file.exists() || file.extension().is_some() => Profile::open(file)?,
            _ => Profile::named(&self.profile).ok_or_else(|| {
                Diagnostic::error(Code::Usage, format!("there is no profile or file named `{}`", self.profile))
                    .with_helps(suggest(&self.profile, Profile::NAMES))
            })?,
        };
        Ok(self.resized(profile))
    }

    pub fn resized(&self, profile: Profile) -> Profile {
        Profile {
            max_texture_size: self.max_texture_size.map_or(profile.max_texture_size, |size| size as usize),
            ..profile
        }
    }

    /// The flags that were given and that decide a result, apart from the target and the device.
    pub fn deciding_flags(&self) -> Vec<String> {
        let name_of = |value: Option<PossibleValue>| value.map(|value| value.get_name().to_owned());
        let flags = [
            ("profile", Some(self.profile.clone()).filter(|name| name != "desktop")),
            ("max-texture-size", self.max_texture_size.map(|size| size.to_string())),
            ("engine", name_of(self.engine[0].to_possible_value()).filter(|name| name != "fragment")),
            ("readback", name_of(self.readback.to_possible_value()).filter(|name| name != "auto")),
            ("block", self.block.as_ref().map(|schedule| join(&schedule.block, "x"))),
            ("listen", self.listen.clone()),
            ("timeout", self.timeout.map(|timeout| timeout.as_secs_f64().to_string())),
            ("pixel-range", self.pixel_range.map(|[low, high]| format!("{low},{high}"))),
        ];
        let words = flags.into_iter().filter_map(|(flag, value)| Some([format!("--{flag}"), value?])).flatten();
        let switches = [("--no-optimize", self.no_optimize), ("--tiles", self.tiles)];
        words.chain(switches.into_iter().filter(|&(_, is_on)| is_on).map(|(flag, _)| flag.to_owned())).collect()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn jobs(&self) -> usize {
        // Each has a GL context, and a GPU gains nothing from more.
        const MOST_BY_DEFAULT: usize = 16;
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_BY_DEFAULT));
        self.jobs.map_or_else(cores, NonZero::get)
    }
}

fn block(text: &str) -> Result<Schedule, String> {
    let sizes =
        text.split(['x', ',']).map(|size| size.trim().parse().ok().filter(|size| (1..=MAX_BLOCK).contains(size)));
    let fits = |block: &Vec<usize>| block.len() <= MAX_RANK && block.iter().product::<usize>() <= MAX_BLOCK;
    let block = sizes.collect::<Option<_>>().filter(fits);
    let block =
        block.ok_or_else(|| format!("give up to {MAX_RANK} sizes such as 4x8, for up to {MAX_BLOCK} outputs"))?;
    Ok(Schedule { block, workgroup: None, unroll: MAX_UNROLL, tiles: false })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const A_YEAR: f64 = 365.0 * 86_400.0;
    let seconds = text.parse::<f64>().ok().filter(|&seconds| seconds > 0.0);
    seconds.map(|seconds| Duration::from_secs_f64(seconds.min(A_YEAR))).ok_or("give a number of seconds above 0")
}

pub fn code(name: &str) -> Result<Code, String> {
    let names = || Code::ALL.iter().map(|code| code.name());
    Code::from_name(name)
        .ok_or_else(|| suggest(name, names()).unwrap_or_else(|| "`glc explain` lists the codes".to_owned()))
}

fn pixel_range(text: &str) -> Result<PixelRange, &'static str> {
    let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let ends = text.split_once(',').and_then(|(low, high)| Some([number(low)?, number(high)?]));
    ends.filter(|[low, high]| low != high).ok_or("give two different numbers, such as 0,255")
}
