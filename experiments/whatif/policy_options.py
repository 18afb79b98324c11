"""The policies' settings as options of a command."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping

from experiments.engine.policies import POLICY_SETTINGS


def add_policy_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("settings of --policy, where it takes them").add_argument
    for name, setting in POLICY_SETTINGS.items():
        flag = f"--{name.replace('_', '-')}"
        text = f"{setting.label} (default {setting.default}). {setting.help}".replace("%", "%%")
        if setting.is_switch:
            add(flag, action=BooleanOptionalAction, help=text)
        else:
            add(flag, type=float, metavar="N", help=text)


def given_settings(options: Mapping[str, float | None]) -> dict[str, float]:
    return {name: value for name in POLICY_SETTINGS if (value := options[name]) is not None}
