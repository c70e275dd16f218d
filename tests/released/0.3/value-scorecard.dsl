# rulec digest 449d8b7e9379e28e. Once this file is edited rulec will not replace it unasked.
# Each factor adds the points of its first line that holds. More points mean less risk.
# A test on a missing value never holds, except `is missing`.
# A row's reasons are the lines on which it falls furthest short of their factor's average.
rulec 3

predict bad: one of "no", "yes"

input income: number
input share: number
input grade: one of "A", "B", "C", "D" or other
input arrears: number
input `loan.amount`: number

value `loan.amount`
monotone income down
monotone share up
monotone arrears up

score points from 444 [odds 50 of "no" at 600, doubled by 20]
    [average 524.2, bands {444: 307, 485: 309, 501: 281, 509: 349, 519: 305, 525: 357, 536: 189,
        543: 280, 554: 298, 564: 295}]:
    factor "High arrears" [average 33.7]:
        if arrears <= 0 then 50  [rows 1500]
        if arrears <= 1 then 35  [rows 499]
        if arrears <= 2 then 16 because "Arrears is above 1 and at most 2"  [rows 476]
        otherwise 0 because "Arrears is above 2 or missing"  [rows 495]
    factor "Low or missing income" [average 13.1]:
        if income > 60000 then 43  [rows 418]
        if income > 45000 then 22  [rows 482]
        if income > 28000 then 11 because "Income is above 28000 and at most 45000"  [rows 948]
        otherwise 0 because "Income is at most 28000 or missing"  [rows 1122]
    factor "High share" [average 22.3]:
        if share <= 20% then 42  [rows 1036]
        if share < 45% then 19 because "Share is above 20% and below 45%"  [rows 1198]
        otherwise 0 because "Share is at least 45% or missing"  [rows 736]
    factor "Grade" [average 11.1]:
        if grade in ("A", "B") then 22  [rows 1498]
        otherwise 0 because "Grade is C or D or unknown"  [rows 1472]

let risk = 1 / (1 + 50 * 2 ^ ((points - 600) / 20))
let expected_loss = risk * (`loan.amount` ?? 19900)

decide bad:
    rule cut_off: if expected_loss >= 16130 then "yes"  [counts {"no": 56, "yes": 92}]
    otherwise "no"  [counts {"no": 2149, "yes": 673}]
