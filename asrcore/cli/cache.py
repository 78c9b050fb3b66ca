import click


@click.command()
@click.option("--clear", is_flag=True, help="Empty it. Whatever is needed again is computed again.")
def command(clear: bool) -> None:
    """Show where features, graphs and the checkpoints of training are kept, and their size.

    Set ASRCORE_CACHE to keep them elsewhere.
    """
    from asrcore.cache import MOST_BYTES, cache_bytes, cache_directory, clear_cache

    if clear:
        clear_cache()
    click.echo(f"{cache_directory()}: {cache_bytes() / 2**20:,.0f} MB of {MOST_BYTES >> 20:,} MB")
