"""The one style sheet. A page's content security policy allows it by its hash, and nothing else."""

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f5f5f2; --card: #fff; --ink: #1c1f24; --soft: #5c636e; --line: #e2e3df;
  --bar: #aab1bc; --accent: #2f5fd0;
  --good: #17683a; --good-bg: #e0f3e6; --warn: #835200; --warn-bg: #fdefcd;
  --bad: #ad2020; --bad-bg: #fde4e1; --quiet: #505866; --quiet-bg: #eceef1;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #121418; --card: #1b1e24; --ink: #e8eaed; --soft: #9da5b1; --line: #2e333c;
    --bar: #59616e; --accent: #7ea4ff;
    --good: #7fd9a0; --good-bg: #16321f; --warn: #f2c566; --warn-bg: #3a2d0e;
    --bad: #ff9c94; --bad-bg: #431c1a; --quiet: #b4bcc8; --quiet-bg: #272c34;
  }
}
* { box-sizing: border-box; margin: 0; }
body {
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 16px/1.45 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif;
}
main { max-width: 62rem; margin: auto; padding: 1.75rem 1.5rem; }
header { display: flex; flex-wrap: wrap; gap: 1rem 2rem; justify-content: space-between; }
header, .log, .card { margin-bottom: 1.25rem; }
h1 { font-size: 1.5rem; line-height: 1.25; letter-spacing: -.015em; margin: .15rem 0; }
h2, pre, dt { font-family: ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
h2 { display: inline; font-size: .95rem; }
h3 { font-size: 1.05rem; }
header p, .heading span, .log > summary, small, .note, .meaning, footer, th, .bars {
  color: var(--soft);
}
.heading span, .log > summary, .note, footer, .bars, .fold, dl { font-size: .875rem; }
.kind, th { font-size: .72rem; font-weight: 600; letter-spacing: .07em; text-transform: uppercase; }
header .kind { color: var(--accent); }
.good { color: var(--good); background: var(--good-bg); }
.warn { color: var(--warn); background: var(--warn-bg); }
.bad { color: var(--bad); background: var(--bad-bg); }
.quiet { color: var(--quiet); background: var(--quiet-bg); }
.tally { display: flex; flex-wrap: wrap; gap: .5rem; align-self: end; padding: 0; }
.tally li {
  display: block; min-width: 5rem; padding: .45rem .7rem; border-radius: .6rem; font-size: .8rem;
}
.tally b { display: block; font-size: 1.5rem; line-height: 1.15; }
.badge {
  display: inline-block; padding: .1rem .6rem; border-radius: 1rem;
  font-size: .8rem; font-weight: 600; white-space: nowrap;
}
summary { cursor: pointer; }
.log > summary { margin-bottom: .6rem; }
.log > summary > * { margin-right: .75rem; }
.log h2, .amount b { color: var(--ink); }
.card {
  background: var(--card); border: 1px solid var(--line); border-radius: .75rem;
  padding: 1rem 1.25rem;
}
.card > * + * { margin-top: .8rem; }
.heading { display: flex; flex-wrap: wrap; gap: 0 .75rem; align-items: baseline; }
.bars {
  display: grid; grid-template-columns: auto 1fr auto; gap: .3rem .75rem; align-items: center;
}
.bars span { white-space: nowrap; }
.amount { text-align: right; font-variant-numeric: tabular-nums; }
svg { display: block; width: 100%; height: .7rem; border-radius: .2rem; background: var(--page); }
.card > svg { height: 1.6rem; }
.before, .budget, .dropped { fill: var(--bar); }
.after, .kept { fill: var(--accent); }
.shortened { fill: var(--warn); }
.key { display: flex; flex-wrap: wrap; gap: .2rem 1.25rem; }
.key svg { display: inline-block; width: .7rem; margin-right: .4rem; }
table { width: 100%; border-collapse: collapse; table-layout: fixed; }
th { text-align: left; padding: .35rem 0; }
td { border-top: 1px solid var(--line); padding: .65rem 0; vertical-align: top; }
td:first-child { padding-right: 1.5rem; }
small { font-size: .78rem; }
.text, q, pre { white-space: pre-wrap; }
.text, q, dd { overflow: hidden; }
.fate { display: grid; grid-template-columns: 6.6rem 1fr; gap: .2rem .5rem; align-items: baseline; }
.fate .badge { justify-self: start; }
.meaning { font-size: .925rem; }
del, ins { border-radius: .2rem; padding: 0 .1rem; }
del { color: var(--bad); background: var(--bad-bg); text-decoration-thickness: 1px; }
ins { color: var(--warn); background: var(--warn-bg); text-decoration: none; }
.fold { border-top: 1px solid var(--line); padding-top: .7rem; }
table + .fold { margin-top: 0; }
.fold > summary { color: var(--accent); }
.fold > summary + * { margin-top: .6rem; }
pre {
  max-height: 30rem; overflow: auto; padding: .8rem; border-radius: .5rem;
  background: var(--page); font-size: .8rem;
}
dl { display: grid; grid-template-columns: fit-content(50%) 1fr; gap: .35rem 1.25rem; }
dt { font-size: .8rem; padding-top: .1rem; }
dd { color: var(--soft); }
@media (max-width: 42rem) {
  main { padding: 1.25rem .75rem; }
  .card { padding: .9rem; }
  thead { display: none; }
  table, tbody, tr, td, dl { display: block; }
  td:first-child { padding: .65rem 0 .35rem; }
  td + td { border: 0; padding-top: 0; }
  .fate { grid-template-columns: 1fr; }
  dd { margin-bottom: .5rem; }
}
"""
