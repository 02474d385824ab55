"""Writes man pages and shell completions from the programs' own `--help`."""

import argparse
import gzip
from pathlib import Path

import completions
import man
from commands import printed, read_command

PROGRAMS = ("kslate", "keystone")


def created(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_program(program: Path, share: Path, docs: str) -> None:
    root = read_command(program)
    links = {link.name: link.name.removeprefix("ks") for link in program.parent.glob("ks*") if link.is_symlink()}
    links = dict(sorted(links.items())) if root.name == "keystone" else {}

    pages = share / "man/man1"
    for name, page in man.pages(root, printed(program, "--version").strip(), links, docs):
        created(pages / f"{name}.1.gz").write_bytes(gzip.compress(page.encode(), mtime=0))
    for link, group in links.items():
        (pages / f"{link}.1.gz").symlink_to(f"{root.name}-{group}.1.gz")

    # zsh reads the names that a file completes from its first line. The others look for a file with the name.
    created(share / f"zsh/vendor-completions/_{root.name}").write_text(completions.zsh(root, links), "utf-8")
    for pattern, script in (
        ("bash-completion/completions/{}", completions.bash(root, links)),
        ("fish/vendor_completions.d/{}.fish", completions.fish(root, links)),
    ):
        path = created(share / pattern.format(root.name))
        path.write_text(script, "utf-8")
        for link in links:
            (share / pattern.format(link)).symlink_to(path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds the programs")
    parser.add_argument("share", type=Path, help="a new folder, to be installed as PREFIX/share")
    parser.add_argument("docs", help="where the pages say that the documentation is")
    arguments = parser.parse_args()
    for name in PROGRAMS:
        write_program(arguments.programs.absolute() / name, arguments.share, arguments.docs)


if __name__ == "__main__":
    main()
