"""The entry point: gathers the commands, and turns errors into messages and exit statuses."""

import atexit
import gc
from typing import Any, NoReturn

import click

from hwflow.cli import folders, setup, stages
from hwflow.cli.ctrl_c import dependable_ctrl_c
from hwflow.cli.topology import topology
from hwflow_board.errors import HwflowError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with dependable_ctrl_c():
                return super().invoke(ctx)
        except HwflowError as error:
            _fail(f"Error: {error}", error.exit_status)
        except BrokenPipeError:
            raise
        except OSError as error:
            _fail(
                f"Error: {error}\nCheck the permissions and the free space of the output folder "
                "and of the cache, which HWFLOW_CACHE can move.",
                1,
            )
        except MemoryError:
            _fail("Error: out of memory.\nUse fewer rows or a smaller network.", 1)
        except KeyboardInterrupt:
            _fail("Interrupted. The same command resumes after the last finished stage.", 130)


def _fail(message: str, status: int) -> NoReturn:
    click.secho(message, fg="red", err=True)
    raise SystemExit(status)


@click.group(
    cls=_Commands,
    commands=[
        *stages.COMMANDS,
        folders.deploy,
        folders.predict,
        folders.report,
        topology,
        setup.init,
        setup.doctor,
        setup.cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="hwflow", prog_name="hwflow")
def main() -> None:
    """From a data set and a neuron budget to a proven FPGA accelerator.

    Start with `hwflow run`, which builds the digits example, or with `hwflow init`.
    """
    atexit.register(gc.freeze)  # a last collection of PyTorch's objects would take a second
