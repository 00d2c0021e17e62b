//! What a browser's start has to tell, on standard error. It comes from whichever thread needs the browser first.

use std::io::Write;

use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use serde_json::json;

use crate::device::browser::Notice;
use crate::report::{json, printable};

pub fn announce(notice: Notice<'_>, is_human: bool) {
    let said = notice.to_string();
    let (text, object) = match notice {
        Notice::Listening(url) => {
            let is_local = ["//127.", "//[::1]"].iter().any(|loopback| url.contains(loopback));
            let reach =
                if is_local { "\nonly this machine can reach it; for a phone, add `--listen 0.0.0.0`" } else { "" };
            (format!("{}\n{said}{reach}", qr_code(url)), json!({"listening": url}))
        }
        Notice::NoSandbox(_) => (format!("note: {}", printable(&said)), json!({"note": said})),
    };
    let _ = match is_human {
        true => writeln!(anstream::stderr(), "{text}"),
        false => json::write_line(&object, &mut std::io::BufWriter::new(std::io::stderr())),
    };
}

/// White on black whatever the terminal's colours, since not every camera reads it the other way round.
fn qr_code(url: &str) -> String {
    let style = anstyle::AnsiColor::BrightWhite.on(anstyle::AnsiColor::Black);
    let picture =
        QrCode::new(url).map(|code| code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build());
    picture.unwrap_or_default().lines().map(|line| format!("{style}{line}{style:#}\n")).collect()
}
