//! The name of each kind of diagnostic, and its page in the manual.

use std::fmt;

/// `glc explain` and the published list are this one file.
const MANUAL: &str = include_str!("../../docs/diagnostics.md");

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    InvalidJson = "invalid-json",
    InvalidValue = "invalid-value",
    MissingKey = "missing-key",
    UnknownKey = "unknown-key",
    RepeatedKey = "repeated-key",
    InvalidName = "invalid-name",
    UnknownName = "unknown-name",
    ShapeMismatch = "shape-mismatch",
    UseCycle = "use-cycle",
    NewerFormat = "newer-format",
    LimitExceeded = "limit-exceeded",
    InvalidFile = "invalid-file",
    MissingData = "missing-data",
    EmptyInput = "empty-input",
    MissingUniform = "missing-uniform",
    MissingExpected = "missing-expected",
    ModuleFailed = "module-failed",
    SkippedModule = "skipped-module",
    MissingInclude = "missing-include",

    SyntaxError = "syntax-error",
    UndeclaredName = "undeclared-name",
    NoMatchingOverload = "no-matching-overload",
    TypeMismatch = "type-mismatch",
    Redefinition = "redefinition",
    ReservedWord = "reserved-word",
    Webgl1Restriction = "webgl1-restriction",
    Recursion = "recursion",
    UndefinedFunction = "undefined-function",
    InvalidGlsl = "invalid-glsl",
    LinkMismatch = "link-mismatch",
    UnsupportedConstruct = "unsupported-construct",
    DeviceLimit = "device-limit",

    CompilerWarning = "compiler-warning",
    ZeroDivisor = "zero-divisor",
    SelfComparison = "self-comparison",
    EvaluationOrder = "evaluation-order",
    SmallInputSampler = "small-input-sampler",
    NoOutput = "no-output",
    MissingReturn = "missing-return",
    EndlessLoop = "endless-loop",
    UnusedUniform = "unused-uniform",
    TfjsDifference = "tfjs-difference",
    NotRepresentable = "not-representable",
    IndexRange = "index-range",
    PrecisionRange = "precision-range",
    DivergentDerivative = "divergent-derivative",
    LowpSampler = "lowp-sampler",
    ArrayTypePrecision = "array-type-precision",

    Mismatch = "mismatch",
    DeviceArithmetic = "device-arithmetic",
    StaleOutput = "stale-output",
    OutOfRangeRead = "out-of-range-read",
    OutOfRangeIndex = "out-of-range-index",
    UnwrittenOutput = "unwritten-output",
    UnwrittenParameter = "unwritten-parameter",
    UndefinedMath = "undefined-math",
    DirtyPadding = "dirty-padding",
    NotChecked = "not-checked",

    Usage = "usage",
    Io = "io",
    NoDriver = "no-driver",
    DriverLimit = "driver-limit",
    MissingExtension = "missing-extension",
    DriverRejected = "driver-rejected",
    DriverDisagrees = "driver-disagrees",
    GlError = "gl-error",
    DriverCrash = "driver-crash",
    Timeout = "timeout",
    Internal = "internal",
}

impl Code {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// The exit status of a command that ends with this error.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Usage | Self::Io => 2,
            Self::NoDriver
            | Self::DriverLimit
            | Self::MissingExtension
            | Self::GlError
            | Self::DriverCrash
            | Self::Timeout
            | Self::NotChecked
            | Self::Internal => 3,
            _ => 1,
        }
    }

    /// The code's section of the manual, in Markdown and without its heading.
    pub fn explanation(self) -> &'static str {
        let after = MANUAL.split_once(&format!("\n### {self}\n")).map_or("", |(_, after)| after);
        after.split("\n##").next().unwrap_or(after).trim()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_the_codes_that_exist() {
        let listed: Vec<_> = MANUAL.lines().filter_map(|line| line.strip_prefix("### ")).collect();
        let existing: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        assert_eq!(listed, existing);
        assert!(Code::ALL.iter().all(|code| !code.explanation().is_empty()));
    }
}
