"""Prints the table of parameters in docs/node.md, from their declaration."""

from mirror_perception.core.settings import NodeSettings


def table() -> str:
    lines = ["| Parameter | Default | Live | Meaning |", "|---|---|---|---|"]
    for setting in NodeSettings.declared():
        default = str(setting.default).lower() or '""'
        allowed = f" Must be {setting.allowed}." if setting.allowed else ""
        live = "yes" if setting.live else "no"
        lines.append(
            f"| `{setting.name}` | `{default}` | {live} | {setting.description}{allowed} |"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
