# Each kind of statement and expression that version 3 added.
rulec 3

input age: number
input income: number
input share: number
input region: one of "north", "south" or other
input loan.amount: number
input loan.months: one of 12, 24, 48
input born: date
input applied: timestamp

require adult: age >= 18

use "scorecard.dsl" as card
use "lightgbm.json" as booster with burden = loan.amount / (income ?? 30000)

let senior = years(born, applied) >= 60 or region = "east"
let monthly = max(share, 4.9%) / 12
output offer.instalment = round(loan.amount * monthly / (1 - (1 + monthly) ^ (-loan.months)), 2)
output offer.desk = upper(region) & (if senior then "-S" else "-A")
output offer.size = ceil(log(loan.amount)) + length(lower(region)) + floor(exp(share))
output birthday = (if senior then born else missing)

score stability from 100:
    factor "Age" [average 14.5]:
        if age < 25 then 0 because "Short adult history"
        otherwise 20

decide decision:
    # The whole of that day counts.
    rule late: if not applied <= 2026-03-31 then "closed"
    rule weak: if card.points < 520 or probability(booster, "yes") > 25% then "refer"
    otherwise "approve"

collect sum fee:
    if senior then 15
    if loan.amount > 20000 then 50
    otherwise 5

collect max cap:
    if share < 30% then income * 0.5
    if senior then 10000

collect count warnings:
    if income is missing then 1
    if share > 50% then 1

collect all check.name, check.team:
    if probability(card, "yes") * loan.amount > 4000 then "expected loss", "credit"
    if income is missing then "proof of income", region

test young:
    given age = 17, loan.amount = 1000, loan.months = 12
    expect problem = "adult"
