//! The operations whose result GLSL leaves undefined for some operands.

use crate::syntax::{Callee, Expr, ExprKind, Scalar, Type};

pub struct Domain {
    /// Built-ins, constructors or operators.
    names: &'static [&'static str],
    /// `None` for a constructor, in which each scalar is converted on its own.
    pub arity: Option<usize>,
    /// What an operand must be made of, if that matters.
    pub scalar: Option<Scalar>,
    /// True of one lane of the operands `a`, `b` and `c` where the result is undefined.
    pub condition: &'static str,
    pub undefined_for: &'static str,
}

const fn domain(
    names: &'static [&'static str],
    arity: usize,
    condition: &'static str,
    undefined_for: &'static str,
) -> Domain {
    Domain { names, arity: Some(arity), scalar: None, condition, undefined_for }
}

// The tests of conversions are sums, which hold for NaN however a compiler rewrites `!` and `||`.
const DOMAINS: [Domain; 13] = [
    domain(&["pow"], 2, "a < 0.0 || (a == 0.0 && b <= 0.0)", "a negative base, and 0 to a power of 0 or less"),
    domain(&["sqrt"], 1, "a < 0.0", "a negative number"),
    domain(&["inversesqrt", "log", "log2"], 1, "a <= 0.0", "a number that is not positive"),
    domain(&["asin", "acos"], 1, "a < -1.0 || a > 1.0", "a number outside -1 to 1"),
    domain(&["acosh"], 1, "a < 1.0", "a number below 1"),
    domain(&["atanh"], 1, "a <= -1.0 || a >= 1.0", "a number that is not between -1 and 1"),
    domain(&["atan"], 2, "a == 0.0 && b == 0.0", "two zeros"),
    domain(&["clamp"], 3, "b > c", "a lower bound above the upper one"),
    domain(&["smoothstep"], 3, "a >= b", "edges that are not in rising order"),
    domain(&["<<", ">>", "<<=", ">>="], 2, "uint(b) > 31u", "a count outside 0 to 31"),
    Domain { scalar: Some(Scalar::Int), ..domain(&["%", "%="], 2, "a < 0 || b < 0", "a negative number") },
    Domain {
        arity: None,
        scalar: Some(Scalar::Float),
        ..domain(
            &["int", "ivec2", "ivec3", "ivec4"],
            1,
            "float(a >= -2147483648.0) + float(a < 2147483648.0) < 1.5",
            "a number that does not fit an `int`",
        )
    },
    Domain {
        arity: None,
        scalar: Some(Scalar::Float),
        ..domain(
            &["uint", "uvec2", "uvec3", "uvec4"],
            1,
            "float(a >= 0.0) + float(a < 4294967296.0) < 1.5",
            "a number that does not fit a `uint`",
        )
    },
];

impl Domain {
    /// With the name of the operation.
    pub fn of(expr: &Expr) -> Option<(&str, &'static Self)> {
        let (ExprKind::Call(name, Callee::Other | Callee::Constructor)
        | ExprKind::Binary(name)
        | ExprKind::Assign(name)) = &expr.kind
        else {
            return None;
        };
        let fits = |domain: &&Self| {
            !matches!(expr.ty, Type::Array(..) | Type::Named(_))
                && domain.names.contains(&name.as_str())
                && domain.arity.is_none_or(|arity| arity == expr.operands.len())
                && domain
                    .scalar
                    .is_none_or(|scalar| expr.operands.iter().any(|operand| operand.ty.scalar() == Some(scalar)))
        };
        DOMAINS.iter().find(fits).map(|domain| (name.as_str(), domain))
    }
}
