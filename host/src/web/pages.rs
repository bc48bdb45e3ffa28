use crate::metrics::Stats;
use anyhow::Result;

const STYLE: &str = include_str!("style.css");
const REPORT_SCRIPT: &str = include_str!("report.js");

/// The URL path, content type and contents of each file of the server's page.
pub const ASSETS: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/style.css", "text/css; charset=utf-8", STYLE),
    ("/report.js", "text/javascript; charset=utf-8", REPORT_SCRIPT),
    ("/jobs.js", "text/javascript; charset=utf-8", include_str!("jobs.js")),
];

/// Renders a self-contained HTML report.
pub fn render_report(job: &str, stats: &Stats) -> Result<String> {
    // Escaping `<` keeps the job's text from closing the script element.
    let data = serde_json::to_string(&(job, stats))?.replace('<', "\\u003c");
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>mapwasm</title>
<style>{STYLE}</style>
<main></main>
<script type="module">{REPORT_SCRIPT}
const [job, stats] = {data};
document.title = `${{job}} · mapwasm`;
document.querySelector("main").append(createElement("h1", {{}}, job), ...renderReport(stats));
</script>
</html>
"#
    ))
}
