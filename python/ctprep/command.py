"""A click command that never drops an option's value in silence."""

from copy import copy

import click


class Command(click.Command):
    """click keeps the last value of an option that is given twice, and says nothing.

    That suits a number or a choice, as when a script adds to a command line, so it is only said.
    Two different names, such as files or columns, are refused: the user may have meant both.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [copy(option) for option in self.get_params(ctx)]
        single = [
            o for o in options if isinstance(o, click.Option) and not (o.multiple or o.is_flag)
        ]
        for option in single:
            option.multiple = True
        parser = click.Command(self.name, params=options, add_help_option=False).make_parser(ctx)
        given = parser.parse_args(list(args))[0]
        for option in single:
            values = given.get(option.name or "")
            if isinstance(values, list) and len(set(values)) > 1:
                flag = max(option.opts, key=len)
                if option.type is click.STRING:
                    listing = " and ".join(map(repr, dict.fromkeys(values)))
                    raise click.UsageError(f"{flag} takes one value, but got {listing}", ctx)
                click.echo(f"{flag} was given more than once; using {values[-1]}", err=True)
        return super().parse_args(ctx, args)
