"""`rulegen evaluate`: measure rules on a labelled table."""

import argparse

from rulegen.cli.options import (
    add_learning_argument,
    add_on_missing_argument,
    add_reading_arguments,
    add_rules_argument,
    load_rules,
    reading_keywords,
)
from rulegen.cli.output import add_json_argument, say, show, show_json
from rulegen.model.options import learn_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument("data", metavar="DATA", help="a table with labels, or - for standard input")
    parser.add_argument("--target", metavar="COL", help="the labels, if not named as the goal")
    parser.add_argument("--weight", metavar="COL", help="row weights (default: as learned)")
    parser.add_argument(
        "--positive",
        metavar="CLASS",
        help="judge this class against the rest: sensitivity, specificity, AUC and thresholds",
    )
    add_learning_argument(parser, "cost")
    parser.add_argument("--by", metavar="COL", help="repeat the figures for each value of COL")
    parser.add_argument(
        "--favourable",
        metavar="CLASS",
        help="with --by, compare each group's rate of this class with the highest",
    )
    parser.add_argument(
        "--full",
        action="store_true",
        help="add a score's evidence: Gini, KS, calibration, net benefit, and each input's bands",
    )
    add_on_missing_argument(parser)
    add_json_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    evaluation = load_rules(args).evaluate(
        args.data,
        target=args.target,
        weight=args.weight,
        positive=args.positive,
        cost=learn_options(cost=args.cost).cost or None,
        by=args.by,
        favourable=args.favourable,
        on_missing=args.on_missing,
        **reading_keywords(args),
    )
    if args.json:
        show_json(evaluation.to_dict())
    else:
        show(tables := evaluation.tables(args.full))
        if args.full and tables == evaluation.tables():
            say("note: --full adds nothing here, since it is about a score that ranks a class")
    for notice in evaluation.notices():
        say(f"note: {notice}")
    return 0
