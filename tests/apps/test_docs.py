"""Checks the manual's links, config keys and defaults against the program."""

import re
from pathlib import Path

import pytest
import yaml
from support.program import run_expecting_error, run_osgar, start_osgar

ROOT = Path(__file__).parents[2]
PAGE_TEXTS = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL_TEXT = "\n".join(PAGE_TEXTS.values())
NOT_APPLICABLE = "n/a"  # in config.md: the recipe's backbone does not have the key


def parse_choices(error_message):
    return re.search(r"Choose from: (.*)\.", error_message)[1].split(", ")


def list_valid_values(key):
    """Returns the choices in the program's error message for an invalid value of `key`."""
    return parse_choices(run_expecting_error("split", "demo", f"{key}=?"))


def list_valid_keys(section, *overrides):
    """Returns the choices in the program's error message for an unknown key in `section`."""
    return parse_choices(run_expecting_error("split", "paper", *overrides, f"{section}.zzz=1"))


def is_documented(key, page_name):
    return re.search(rf"`(\w*\.)?{key}[`=]", PAGE_TEXTS[ROOT / "docs" / page_name])


@pytest.mark.parametrize(
    ("section", "selector_key", "page_name"),
    [
        ("data", "format", "data.md"),
        ("model", "name", "backbones.md"),
        ("method", "name", "open-set.md"),
        ("score", "name", "open-set.md"),
    ],
)
def test_registry_entries_and_their_keys_are_documented(section, selector_key, page_name):
    page_names = (page_name, "config.md", "pose-files.md", "rgb.md")
    # The default method, ead, rejects backbones with a single scale.
    overrides = ["method.name=softmax"] if section == "model" else []
    for entry_name in list_valid_values(f"{section}.{selector_key}"):
        assert f"`{entry_name}`" in MANUAL_TEXT
        for key in list_valid_keys(section, f"{section}.{selector_key}={entry_name}", *overrides):
            assert any(is_documented(key, name) for name in page_names), (entry_name, key)


def read_documented_defaults(recipe):
    """Returns {dotted key: default as text} from the column `recipe` of config.md's key tables.

    A row may list several keys, where "`a.b`, `.c`" denotes a.b and a.c. It then has one default
    per key, or one for all.
    """
    tables_text = PAGE_TEXTS[ROOT / "docs/config.md"].partition("## Keys")[2]
    row_pattern = r"^\| (?P<keys>`.*?) \| (?P<paper>.*?) \| (?P<recommended>.*?) \|"
    defaults = {}
    for row in re.finditer(row_pattern, tables_text, re.MULTILINE):
        config_keys = re.findall("`(.*?)`", row["keys"])
        section = config_keys[0].partition(".")[0]
        default_values = row[recipe].replace("`", "").split(", ")
        for key, value in zip(
            config_keys,
            default_values * len(config_keys) if len(default_values) == 1 else default_values,
            strict=True,
        ):
            defaults[section + key if key.startswith(".") else key] = value
    return defaults


def resolve_config(config_text, directory):
    """Returns {dotted key: value} of the config.yaml that `osgar train` writes before training."""
    config_path, resolved_path = directory / "input.yaml", directory / "run/config.yaml"
    config_path.write_text(config_text)
    process = start_osgar(
        "train", config_path, "--out", resolved_path.parent, until=resolved_path.exists
    )
    process.kill()
    process.wait()
    config_values = {}
    for top_level_key, node in yaml.safe_load(resolved_path.read_text()).items():
        if isinstance(node, dict):
            config_values |= {f"{top_level_key}.{key}": value for key, value in node.items()}
        else:
            config_values[top_level_key] = node
    return config_values


@pytest.mark.parametrize(
    ("recipe_setting", "column_name"),
    [("extends: paper", "paper"), ("recipe: custom", "paper"), ("", "recommended")],
)
def test_config_reference_lists_every_key_with_its_default(recipe_setting, column_name, tmp_path):
    actual_defaults = resolve_config(
        f"{recipe_setting}\ndata: {{format: simulated, clips: 40}}", tmp_path
    )
    documented_defaults = read_documented_defaults(column_name)

    # data.md and open-set.md document the keys of a specific format, method or score.
    other_page_keys = {"data.clips", "data.videos", "data.seed", "data.noise", "recipe"}
    other_page_keys |= {key for key in actual_defaults if key.startswith(("method.", "score."))}
    assert set(actual_defaults) - other_page_keys <= set(documented_defaults)

    del (
        documented_defaults["data.format"],
        documented_defaults["data.path"],
    )  # the test selects the synthetic format
    for key, default_text in documented_defaults.items():
        if default_text == NOT_APPLICABLE:
            assert key not in actual_defaults
        elif default_text[0].isdigit():  # PyYAML parses a number such as 1e-8 as a string
            assert float(actual_defaults[key]) == float(default_text), key
        else:
            assert actual_defaults[key] == yaml.safe_load(default_text), key


def list_anchors(page_text):
    headings = re.findall("^#+ (.*)", page_text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_relative_links_and_anchors_resolve():
    broken_links = []
    for page_path, text in PAGE_TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", text):
            path = (page_path.parent / target).resolve() if target else page_path
            if not path.exists() or (anchor and anchor not in list_anchors(PAGE_TEXTS[path])):
                broken_links.append(f"{page_path.name}: {target}#{anchor}")
    assert not broken_links, "\n".join(broken_links)


def test_help_of_every_command_has_an_example():
    command_names = re.findall(r"^  (\w+)  ", run_osgar("--help").stdout, re.MULTILINE)
    assert "train" in command_names
    for command in command_names:
        assert f"Example: osgar {command}" in run_osgar(command, "--help").stdout


def test_table3_rgb_differs_from_table3_only_in_recipes():
    keypoint_sweep, rgb_sweep = (
        yaml.safe_load((ROOT / f"configs/sweeps/{name}.yaml").read_text().replace("-rgb", ""))
        for name in ("table3", "table3-rgb")
    )
    assert keypoint_sweep.pop("caption") != rgb_sweep.pop("caption")
    assert keypoint_sweep == rgb_sweep
