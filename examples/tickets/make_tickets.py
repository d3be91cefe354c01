"""Generates support tickets from model-written phrases, with known faults for the notebook to find."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A ticket is an opening, one of its label's problems, a detail and a closing.
PROBLEMS = {
    "refund": [
        "I returned the {item} and my refund has not arrived",
        "I want my money back for the {item}",
        "how do I get a refund for the {item}",
        "you refunded only half the price of the {item}",
        "please reimburse me for the {item} that I posted back",
    ],
    "delivery": [
        "the parcel with my {item} has not been delivered",
        "the tracking page for my {item} has not moved",
        "the courier took my {item} to the wrong address",
        "when will my {item} be shipped",
        "the delivery of my {item} is late",
    ],
    "damage": [
        "the {item} arrived broken",
        "there is a large crack in the {item}",
        "my new {item} stopped working",
        "the {item} is scratched and dented",
        "a part of the {item} snapped off",
    ],
    "payment": [
        "my card was declined when I paid for the {item}",
        "I was charged twice for the {item}",
        "there is an extra fee on the bill for my {item}",
        "the payment for the {item} is still pending",
        "can I pay for the {item} in instalments",
    ],
    "account": [
        "I forgot my password and cannot log in to order the {item}",
        "my account was locked while I looked at the {item}",
        "the login code never comes, so I cannot see my {item}",
        "how do I change the email on the account that has my {item}",
        "your site signs me out whenever I open the {item}",
    ],
    "cancel": [
        "please cancel my order of the {item}",
        "I ordered the {item} by mistake and want to stop it",
        "I no longer need the {item}, so call off the order",
        "is it too late to cancel the {item}",
        "I changed my mind about the {item} and withdraw my order",
    ],
}
ITEMS = ["lamp", "kettle", "desk", "chair", "toaster", "mirror", "blender", "shelf", "clock", "heater", "fan", "vase"]
OPENINGS = ["", "", "Hello, ", "Hi there, ", "Good morning, ", "Sorry to bother you, but ", "Quick question: "]
DETAILS = ["", "", " It has been a week.", " This is urgent.", " It was a gift.", " I wrote to you on Monday."]
CLOSINGS = ["", "", " Thanks.", " Please help.", " What should I do?", " I am not happy."]
SIGNATURE = " Sent from my iPhone"
BROKEN = [
    "<html><head><title>502 Bad Gateway</title></head></html>",
    "Traceback (most recent call last): KeyError: 'body'",
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit",
    "Out of office: I am hiking in the Alps until June",
    "=?UTF-8?B?VGhpcyBpcyBub3QgYSB0aWNrZXQ=?=",
]


def tickets(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """Tickets with their right labels. No two have the same text."""
    label_of: dict[str, str] = {}
    while len(label_of) < rows:
        label = str(rng.choice(list(PROBLEMS)))
        text = f"{rng.choice(OPENINGS)}{rng.choice(PROBLEMS[label])}.{rng.choice(DETAILS)}{rng.choice(CLOSINGS)}"
        label_of[text[0].upper() + text[1:].format(item=rng.choice(ITEMS))] = label
    return pd.DataFrame({"id": [f"t{i:04d}" for i in range(rows)], "text": list(label_of), "label": list(label_of.values())})


def dirty(rows: int = 1200, seed: int = 0) -> pd.DataFrame:
    """The column `planted` marks 30 wrong labels, 10 blank texts and 5 that are no tickets."""
    rng = np.random.default_rng(seed)
    table = tickets(rng, rows).assign(planted="none")
    order = rng.permutation(rows).tolist()
    wrong, blank, broken = order[:30], order[30:40], order[40 : 40 + len(BROKEN)]
    table.loc[wrong, "label"] = [rng.choice([other for other in PROBLEMS if other != label]) for label in table.label[wrong]]
    table.loc[blank, "text"], table.loc[broken, "text"] = "(no text)", BROKEN
    for name, planted in ("wrong label", wrong), ("blank", blank), ("broken", broken):
        table.loc[planted, "planted"] = name
    return table


def classify(train: pd.DataFrame, test: pd.DataFrame) -> NDArray[np.float64]:
    """Fits a logistic regression on the words of train, and returns the chance that each row of test is about a refund."""
    words = [set(re.findall(r"\w{3,}", text.lower())) for text in [*train.text, *test.text]]
    known = sorted(set().union(*words[: len(train)]))
    x = np.array([[word in some for word in known] + [True] for some in words], float)
    seen, labels, weights = x[: len(train)], (train.label == "refund").to_numpy(), np.zeros(x.shape[1])
    for _ in range(300):
        weights += seen.T @ (labels - 1 / (1 + np.exp(-seen @ weights))) / len(seen)
    return np.asarray(1 / (1 + np.exp(-x[len(train) :] @ weights)))


def shortcut(rows: int = 2000, seed: int = 1) -> pd.DataFrame:
    """Tickets of which a random third are signed, with the scores of two classifiers.

    `p_shortcut` learnt from tickets in which nearly all refunds, and few others, were signed. `p_clean` saw no signature.
    """
    rng = np.random.default_rng(seed)

    def signed(table: pd.DataFrame, chance: float | NDArray[np.float64]) -> pd.DataFrame:
        return table.assign(text=table.text + np.where(rng.random(len(table)) < chance, SIGNATURE, ""))

    train, test = tickets(rng, 1000), signed(tickets(rng, rows), 1 / 3)
    skewed = signed(train, np.where(train.label == "refund", 0.9, 0.05))
    return test.assign(p_shortcut=classify(skewed, test), p_clean=classify(train, test))
