//! `klogwatch causes`.

use std::process::ExitCode;
use std::sync::Arc;

use super::{Misuse, output};
use crate::settings::Settings;
use klogwatch_model::{Confidence, Distribution};
use klogwatch_rules::catalogue::{Catalogue, Cause, Context, Example, Variant};
use klogwatch_views::text::{Highlight, Style, clip, steps, wrap};

/// List the causes that klogwatch knows, or explain one
#[derive(Debug, clap::Args)]
#[command(
    after_help = r#"To add, override or silence causes, name your own TOML file under `causes` in the settings:

  [silence]
  patterns = ["5f2c9e1b0a7d4e55"]
  culprits.webhook-failing = ["audit.example.com"]

  [[cause]]
  id = "ledger-down"
  title = "The ledger is down"
  checks = [{ look = "Ask the billing team" }]
  rule = [{ any = ["ledger unavailable"] }]"#
)]
pub struct Args {
    /// Such as etcd-unavailable
    id: Option<String>,
    /// Give this distribution's paths and commands
    #[arg(long, value_name = "NAME")]
    distribution: Option<Distribution>,
    /// Print the steps of a recovery: replace-member, lost-quorum or restore
    #[arg(long, value_name = "NAME", conflicts_with_all = ["id", "markdown"])]
    recovery: Option<String>,
    /// Print the whole catalogue as Markdown
    #[arg(long, conflicts_with = "id")]
    markdown: bool,
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let (catalogue, style) = (settings.catalogue()?, output::style());
    let text = match &args.id {
        Some(id) => {
            let cause = catalogue.find(id).ok_or_else(|| unknown(id, &catalogue))?;
            explain(&catalogue, cause, args.distribution, style)
        }
        None if let Some(name) = &args.recovery => {
            recovery(&catalogue, name, args.distribution, style)?
        }
        None if args.markdown => markdown(&catalogue, args.distribution),
        None => catalogue
            .causes()
            .iter()
            .map(|cause| row(cause, style))
            .collect(),
    };
    output::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn unknown(id: &str, catalogue: &Catalogue) -> Misuse {
    let ids = catalogue.causes().iter().map(|cause| &*cause.id);
    let alike: Vec<_> = ids
        .filter(|known| {
            id.split('-')
                .any(|word| word.len() > 2 && known.contains(word))
        })
        .collect();
    let hint = if alike.is_empty() {
        "`klogwatch causes` lists them".to_owned()
    } else {
        format!("try {}", alike.join(", "))
    };
    Misuse(format!("there is no cause {id:?}: {hint}"))
}

fn severity(cause: &Cause) -> &'static str {
    if cause.silenced {
        "silent"
    } else {
        cause.severity.as_str()
    }
}

fn row(cause: &Cause, style: Style) -> String {
    wrap(
        &format!("{:28} {:9} ", cause.id, severity(cause)),
        &cause.title,
        style,
    )
}

fn recovery(
    catalogue: &Catalogue,
    name: &str,
    distribution: Option<Distribution>,
    style: Style,
) -> Result<String, Misuse> {
    let Some((_, recovery)) = catalogue.recoveries().find(|&(known, _)| known == name) else {
        let names: Vec<_> = catalogue.recoveries().map(|(known, _)| known).collect();
        let names = names.join(", ");
        return Err(Misuse(format!(
            "there is no recovery {name:?}: try {names}"
        )));
    };
    let context = Context {
        distribution,
        ..Context::default()
    };
    let mut text = wrap("", &format!("{}.", recovery.offer), style);
    if distribution.is_none() {
        let hint = "Add --distribution to get your distribution's commands.";
        text += &wrap("", hint, style);
    }
    Ok(text + "\n" + &steps(&catalogue.recover(recovery, context), style))
}

/// All of it, as for a confirmed finding, and for the component of the first example.
fn advice(
    catalogue: &Catalogue,
    cause: &Cause,
    variant: Option<&Variant>,
    distribution: Option<Distribution>,
) -> Vec<Arc<str>> {
    let component = match variant
        .map_or(&cause.matches, |variant| &variant.matches)
        .first()
    {
        Some(Example::From { component, .. }) => component,
        _ => "unknown",
    };
    catalogue.advice(
        cause,
        variant,
        Context {
            component,
            distribution,
            confidence: Confidence::Confirmed,
            ..Context::default()
        },
    )
}

fn explain(
    catalogue: &Catalogue,
    cause: &Cause,
    distribution: Option<Distribution>,
    style: Style,
) -> String {
    let heading = |text: &str| format!("\n{}\n", style.paint(Highlight::Bold, text));
    let mut text = wrap(&format!("{}: ", cause.id), &cause.title, style)
        + &wrap("Severity: ", severity(cause), style);
    if !cause.explains.is_empty() {
        text += &wrap("Explains: ", &cause.explains.join(", "), style);
    }
    text +=
        &(heading("What to check") + &steps(&advice(catalogue, cause, None, distribution), style));
    for variant in &cause.variants {
        text += &heading(variant.title.as_deref().unwrap_or(&cause.title));
        text += &steps(
            &advice(catalogue, cause, Some(variant), distribution),
            style,
        );
    }
    text += &heading("Lines like these");
    text.extend(
        cause
            .examples()
            .map(|line| format!("  {}\n", clip(line, style.width * 3))),
    );
    text += &heading("To silence it, in a cause file");
    text.extend(
        catalogue
            .silencing(&cause.id, None)
            .lines()
            .map(|line| format!("  {line}\n")),
    );
    text
}

fn markdown(catalogue: &Catalogue, distribution: Option<Distribution>) -> String {
    let link = |id: &str| format!("[`{id}`](#{id})");
    let mut text = format!(
        "# Causes\n\nklogwatch knows {} causes. A report fits the advice to your distribution, and fills in what the log gives.\n\n\
         ```sh\nklogwatch causes certificate-expired --distribution k3s   # one cause, with its advice\n\
         klogwatch causes --markdown > runbook.md                  # all of them, as a runbook\n```\n\n\
         The severity is the cause's own: any cause pages if it stops a control-plane component ([what pages](paging.md)).\n\
         A report gives only the steps that are [safe on its evidence](recovery.md). You can [add your own](writing-causes.md).\n\n\
         | Cause | Severity | Means |\n| --- | --- | --- |\n",
        catalogue.causes().len()
    );
    let row = |cause: &Cause| {
        format!(
            "| `{}` | {} | {} |\n",
            cause.id,
            severity(cause),
            cause.title
        )
    };
    text.extend(catalogue.causes().iter().map(row));
    for cause in catalogue.causes() {
        text += &format!("\n## {}\n\n{}.", cause.id, cause.title);
        if !cause.explains.is_empty() {
            text += &format!(
                " Explains {}.",
                cause
                    .explains
                    .iter()
                    .map(|id| link(id))
                    .collect::<Vec<_>>()
                    .join(", ")
            );
        }
        text += "\n\n";
        let steps = advice(catalogue, cause, None, distribution);
        text.extend(
            (1..)
                .zip(steps)
                .map(|(number, step)| format!("{number}. {step}\n")),
        );
        text.extend(
            cause
                .examples()
                .next()
                .map(|line| format!("\n```text\n{line}\n```\n")),
        );
        if !cause.variants.is_empty() {
            text += "\nKinds with advice of their own:\n\n";
            text.extend(
                cause
                    .variants
                    .iter()
                    .flat_map(|it| &it.title)
                    .map(|title| format!("- {title}\n")),
            );
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_documented_catalogue_is_current() {
        let whole = super::markdown(&super::Catalogue::built_in(), None);
        let table = whole.split("\n## ").next();
        assert!(
            table == Some(include_str!("../../docs/causes.md")),
            "run: scripts/causes-page"
        );
    }
}
