"""What both programs share: logging, settings as options, and errors as one line."""

import logging
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.core.settings import Settings
from mirror_perception.core.topics import CAMERAS, Topics

_Number = TypeVar("_Number", int, float)
_Settings = TypeVar("_Settings", bound=Settings)


def execute(program: str, options: Namespace) -> int:
    """Runs `options.command` and returns the exit status."""
    logging.basicConfig(format="%(message)s")
    for package in ("mirror_perception", "mirror_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    # A command that is told to stop cleans up as after Ctrl-C.
    stops = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL]
    for number in stops:
        signal.signal(number, signal.default_int_handler)
    try:
        return int(options.command(options) or 0)
    except (MirrorPerceptionError, OSError) as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        for number in stops:
            if signal.getsignal(number) is signal.default_int_handler:
                signal.signal(number, signal.SIG_DFL)


def add_command(subparsers: Any, function: Callable[[Namespace], int | None]) -> ArgumentParser:
    """A command that is named and described by the function that runs it."""
    name, text = function.__name__.rstrip("_").replace("_", "-"), function.__doc__
    parser: ArgumentParser = subparsers.add_parser(name, help=text, description=text)
    parser.set_defaults(command=function)
    return parser


def add_settings(parser: ArgumentParser, *only: str, kind: type[Settings] = Settings) -> None:
    group = parser.add_argument_group("settings")
    for setting in (s for s in kind.declared() if not only or s.name in only):
        option = "--" + setting.name.replace("_", "-")
        if isinstance(setting.default, bool):
            group.add_argument(option, action="store_true", help=setting.description)
            continue
        group.add_argument(
            option,
            type=type(setting.default),
            default=setting.default,
            choices=setting.choices or None,
            help=setting.description + (" Default: %(default)s." if setting.default else ""),
        )


def settings_from(options: Namespace, kind: type[_Settings]) -> _Settings:
    names = {setting.name for setting in kind.declared()}
    return kind(**{name: value for name, value in vars(options).items() if name in names})


def add_topics(parser: ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title, "They are found when they are not named.")
    group.add_argument("--camera", choices=CAMERAS, help="the topics of this driver")
    for name in vars(Topics()):
        group.add_argument(f"--{name.replace('_', '-')}-topic", default="", metavar="TOPIC")


def topics_from(options: Namespace) -> Topics:
    named = Topics(*(getattr(options, f"{name}_topic") for name in vars(Topics())))
    return named.over(CAMERAS.get(options.camera, Topics()))


def within(low: _Number, high: _Number) -> Callable[[str], _Number]:
    """An option type for numbers from `low` to `high`."""

    def number(text: str) -> _Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return value

    return number
