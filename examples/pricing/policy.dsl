# Prices a loan from two models: a learned scorecard decides, and a boosted model gives a second opinion.
# All figures are made up.
rulec 3

input age: number
input income: number
input debt: number
input loan.amount: number
input loan.months: number

require adult: age >= 18
require product: 1000 <= loan.amount <= 40000 and loan.months in (12, 24, 36, 48, 60)

# Each reads its other inputs from the row.
use "card.dsl" as card
use "booster.json" as booster with burden = debt / income

let risk = max(probability(card, "yes"), probability(booster, "yes"))

decide decision:
    rule low_score: if card.points < 510 then "decline"
    rule second_opinion: if risk > 25% then "refer"
    otherwise "approve"

# In basis points, on top of 4.9%.
collect sum margin:
    rule long_term: if loan.months > 36 then 50
    rule risky: if risk > 10% then 300
    otherwise 0

let monthly = (4.9% + margin / 10000) / 12
output instalment = round(loan.amount * monthly / (1 - (1 + monthly) ^ (-loan.months)), 2)

collect all check.name, check.team:
    if risk * loan.amount > 3000 then "expected loss", "credit"
    if income is missing then "proof of income", "branch"

test settled_owner:
    given age = 45, income = 60000, debt = 3000, years_employed = 12, housing = "own",
        purpose = "car", months_since_arrears = -9, loan.amount = 12000, loan.months = 24
    expect decision = "approve", margin = 0, instalment = 525.92
