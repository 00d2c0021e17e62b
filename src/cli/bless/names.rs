//! Names for files of results that overwrite nothing that is still in use.

use std::collections::HashMap;
use std::path::Path;

use jsonc_parser::ast::Value;

use crate::cli::discover::is_json;
use crate::export::escape_file_name;
use crate::front::json;
use crate::io;

pub struct Names {
    stem: String,
    /// How often each file name is referred to.
    uses: HashMap<String, usize>,
}

impl Names {
    /// For the program `root` in the file `real`.
    pub fn new(real: &Path, root: &Value<'_>) -> Self {
        let mut names = Self { stem: stem_of(real), uses: HashMap::new() };
        names.count(root);
        // `blur.big.json` would choose the same name as the case `big` of `blur.json`.
        let own = format!("{}.", names.stem);
        let is_rival = |path: &Path| {
            let other = format!("{}.", stem_of(path));
            is_json(path) && (other.starts_with(&own) || own.starts_with(&other)) && path.is_file()
        };
        let neighbours = real.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        for path in neighbours.map(|entry| entry.path()).filter(|path| is_rival(path)) {
            if path.canonicalize().is_ok_and(|path| path != real)
                && let Ok(source) = io::read_source(&path)
                && let Ok(rival) = json::parse(&source)
            {
                names.count(&rival);
            }
        }
        names
    }

    /// Notes that the files in `value` are in use.
    pub fn count(&mut self, value: &Value<'_>) {
        match value {
            Value::Object(object) => {
                file_of(value).into_iter().for_each(|name| *self.uses.entry(name.to_owned()).or_default() += 1);
                object.properties.iter().for_each(|property| self.count(&property.value));
            }
            Value::Array(array) => array.elements.iter().for_each(|element| self.count(element)),
            _ => {}
        }
    }

    /// The names, best first, that nothing uses but the `old` value that is being replaced.
    pub fn free(&self, case: Option<&str>, old: Option<&Value<'_>>, extension: &str) -> impl Iterator<Item = String> {
        let case = case.map(|case| format!(".{}", escape_file_name(case))).unwrap_or_default();
        let start = format!("{}{case}.expected", self.stem);
        let old = old.and_then(file_of);
        // A numbered name stays, even once a lower one is free.
        let is_numbered = |old: &&str| {
            let number =
                old.strip_prefix(&format!("{start}.")).and_then(|rest| rest.strip_suffix(&format!(".{extension}")));
            number.is_some_and(|number| number.parse::<usize>().is_ok())
        };
        let first = old.filter(is_numbered).map(str::to_owned).into_iter().chain([format!("{start}.{extension}")]);
        let names = first.chain((2_usize..).map(move |number| format!("{start}.{number}.{extension}")));
        names.filter(move |name| self.uses.get(name).is_none_or(|&uses| uses == 1 && old == Some(name)))
    }
}

/// In a program, `\` separates folders.
fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().replace('\\', "%5C")
}

fn file_of<'v>(tensor: &'v Value<'_>) -> Option<&'v str> {
    tensor.as_object()?.get_string("file")?.value.rsplit(['/', '\\']).next()
}
