//! Opens a page in Chromium, where `browser.js` uses it.

use std::io::Write;
use std::process::Command;
use std::{env, fs, io};

use hoistway_gen::shapes::SHAPES;
use hoistway_text::{Document, machines};
use hoistway_view::Page;

const HOSTILE: &str =
    "</script><!--<script>document.title='run'</script><img src=x onerror=alert(1)>\"'&amp;{style}";

fn page() -> Page {
    let example = include_str!("example.hw");
    let shape = SHAPES.iter().find(|shape| shape.name == "cold-calls").unwrap();
    let large = shape.build(2_000, &machines::x86_64()).remove(0);
    assert!(large.instructions().len() >= 10_000);
    let mut page = Page::default();
    page.add(HOSTILE, example.parse().unwrap()).unwrap();
    page.add("wrong", example.replace("slot0 -> p0", "slot0 -> p1").parse().unwrap()).unwrap();
    page.add("large", Document::new(machines::x86_64(), large)).unwrap();
    page.add("swap", include_str!("swap.hw").parse().unwrap()).unwrap();
    page
}

#[test]
fn the_page_works_in_a_browser() {
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let Some(browser) = names.iter().find_map(|name| which::which(name).ok()) else {
        assert!(env::var_os("HOISTWAY_STRICT").is_none(), "Chromium is not on the PATH");
        // Not `eprintln!`, whose output a passing test hides.
        return writeln!(io::stderr(), "LEFT OUT: the viewer's test, which needs Chromium")
            .unwrap();
    };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.html");
    fs::write(&file, format!("{}<script>{}</script>", page(), include_str!("browser.js"))).unwrap();

    let mut command = Command::new(browser);
    command.args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1400,900"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.args(["--disable-quic", "--disable-sync", "--timeout=120000", "--dump-dom"]);
    command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // Chromium's sandbox does not start as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(&file).unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    let output = command.arg(file).output().unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let verdict = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(verdict.map(|it| it.0), Some("passed"), "{errors}");
}
