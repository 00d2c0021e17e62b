//! Reads the logs of ANGLE, Mesa and NVIDIA's compiler.

use crate::diagnostic::Severity;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub severity: Severity,
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// The token that the compiler quotes, or "".
    pub quoted: String,
    pub reason: String,
}

/// The entries of a log, and the lines that are none.
pub fn parse(log: &str) -> (Vec<Entry>, Vec<&str>) {
    let (mut entries, mut others) = (Vec::new(), Vec::new());
    for line in log.lines().map(|line| line.trim_matches([' ', '\t', '\0'])).filter(|line| !line.is_empty()) {
        match mesa(line).or_else(|| nvidia(line)).or_else(|| angle(line)) {
            Some(entry) => entries.push(entry),
            None => others.push(line),
        }
    }
    (entries, others)
}

fn entry(severity: &str, line: Option<usize>, reason: &str) -> Option<Entry> {
    let severity =
        match severity.trim_start_matches("preprocessor ").trim_start_matches("fatal ").to_lowercase().as_str() {
            "error" => Severity::Error,
            "warning" => Severity::Warning,
            _ => return None,
        };
    Some(Entry { severity, line, column: None, quoted: String::new(), reason: reason.trim().to_owned() })
}

/// `ERROR: 0:4: 'x' : reason`. Without the place, it is also the form of Mesa's link errors.
fn angle(text: &str) -> Option<Entry> {
    let (severity, rest) = text.split_once(": ")?;
    let located = rest.split_once(": ").and_then(|(place, rest)| {
        let (file, line) = place.split_once(':')?;
        file.parse::<i64>().ok().map(|_| (line.parse().ok().filter(|&line| line > 0), rest))
    });
    let (line, rest) = located.unwrap_or((None, rest));
    let (quoted, reason) =
        rest.trim_start().strip_prefix('\'').and_then(|rest| rest.split_once("' : ")).unwrap_or(("", rest));
    Some(Entry { quoted: quoted.to_owned(), ..entry(severity, line, reason)? })
}

/// `0:4(13): error: reason`
fn mesa(text: &str) -> Option<Entry> {
    let (place, rest) = text.split_once("): ")?;
    let (line, column) = place.split_once(':')?.1.split_once('(')?;
    let (severity, reason) = rest.split_once(": ")?;
    Some(Entry { column: Some(column.parse().ok()?), ..entry(severity, Some(line.parse().ok()?), reason)? })
}

/// `0(4) : error C7011: reason`
fn nvidia(text: &str) -> Option<Entry> {
    let (place, rest) = text.split_once(") : ")?;
    let line = place.split_once('(')?.1.parse().ok()?;
    let (kind, reason) = rest.split_once(": ")?;
    entry(kind.rsplit_once(' ')?.0, Some(line).filter(|&line| line > 0), reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_form_is_read_and_the_rest_is_kept() {
        let log = "ERROR: 0:4: ''' : bad: very\n0:5(13): error: `a' undeclared\nFragment info\n\
                   0(6) : warning C7011: implicit cast\nerror: too many uniforms\n";
        let (entries, others) = parse(log);
        let read: Vec<_> = entries.iter().map(|e| (e.severity, e.line, e.column, &*e.quoted, &*e.reason)).collect();
        let expected = [
            (Severity::Error, Some(4), None, "'", "bad: very"),
            (Severity::Error, Some(5), Some(13), "", "`a' undeclared"),
            (Severity::Warning, Some(6), None, "", "implicit cast"),
            (Severity::Error, None, None, "", "too many uniforms"),
        ];
        assert_eq!(read, expected);
        assert_eq!(others, ["Fragment info"]);
    }
}
