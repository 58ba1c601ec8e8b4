import click

serve = click.Command("serve")
play = click.Command("play")


def resume_serving(*a): ...
