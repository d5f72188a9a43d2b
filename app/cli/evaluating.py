"""`likewise evaluate`."""

from typing import Any

from rich.table import Table

from app.cli.common import (
    DatasetName,
    HomeOption,
    JsonSwitch,
    finish_job,
    open_service,
    output,
    print_json,
    with_options,
)
from app.service.models import evaluations
from app.training.evaluating import EvaluationRequest


@with_options(EvaluationRequest)
def evaluate(
    dataset: DatasetName, options: EvaluationRequest, as_json: JsonSwitch = False, home: HomeOption = None
) -> None:
    """Compare models on held-out rows, and say whether their differences are real."""
    with open_service(home) as service:
        result = finish_job(service, service.submit(evaluations.queue, dataset, options).result(), "Evaluating")
    if as_json:
        print_json(result)
        return
    protocol, results, comparison = result["protocol"], result["results"], result["comparison"]
    output.print(protocol["split_reason"] + (f" The cut is at {protocol['cut_at']}." if protocol["cut_at"] else ""))
    output.print(protocol["repeats_reason"])
    new_users = protocol["users"] - protocol["known_users"]
    users = f"{protocol['users']:,} users" + (f" ({new_users:,} with no history)" if new_users else "")
    output.print(f"{protocol['held_out_rows']:,} rows held out, {users}, lists of {protocol['n']}")
    longest = protocol["longest_short_history"]
    rows = {name: [each["metrics"].get(name) for each in results] for name in results[0]["metrics"]}
    short, long = (f"up to {longest} items", "longer") if longest else ("no history", "with a history")
    for group, label in (("short_histories", short), ("long_histories", long)):
        rows[f"ndcg, {label}"] = [each[group].get("ndcg") for each in results]
    table = Table("", *(each["model"] for each in results), box=None, caption="± is half of the 95% interval")
    for label, figures in rows.items():
        table.add_row(label, *map(_figure, figures))
    if comparison["differences"]:
        differences = [comparison["differences"].get(each["model"]) for each in results]
        table.add_row("ndcg less the best", *map(_figure, differences))
        table.add_row(
            "a real difference", *("best" if d is None else "yes" if d["real"] else "no" for d in differences)
        )
    output.print(table, width=None if output.is_terminal else 1000)
    output.print(comparison["summary"])
    for name, reason in result["skipped"].items():
        output.print(f"Skipped {name}: {reason}")


def _figure(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return ""
    margin = "" if estimate["high"] is None else f" ±{estimate['high'] - estimate['value']:.3f}"
    return f"{estimate['value']:.3f}{margin}"
