# rulec digest 3d9fd2b700696e9c. Once this file is edited rulec will not replace it unasked.
# Each factor adds the points of its first line that holds. More points mean less risk.
# A test on a missing value never holds, except `is missing`.
# A row's reasons are the lines on which it falls furthest short of their factor's average.
rulec 3

predict bad: one of "no", "yes"

input income: number
input share: number
input grade: one of "A", "B", "C", "D" or other
input arrears: number

monotone income down
monotone share up
monotone arrears up

score points from 430 [odds 50 of "no" at 600, doubled by 20]
    [average 525, bands {430: 304, 484: 292, 499: 307, 509: 364, 519: 241, 526: 308, 535: 278,
        542: 316, 554: 272, 566: 288}]:
    factor "High share" [average 30.7]:
        if share <= 15% then 53  [rows 778]
        if share <= 20% then 41  [rows 258]
        if share <= 33% then 32  [rows 624]
        if share < 45% then 23 because "Share is above 33% and below 45%"  [rows 574]
        if share <= 55% then 12 because "Share is at least 45% and at most 55%"  [rows 516]
        otherwise 0 because "Share is above 55% or missing"  [rows 220]
    factor "High arrears" [average 34.4]:
        if arrears <= 0 then 51  [rows 1500]
        if arrears <= 1 then 35  [rows 499]
        if arrears <= 2 then 17 because "Arrears is above 1 and at most 2"  [rows 476]
        otherwise 0 because "Arrears is above 2 or missing"  [rows 495]
    factor "Low or missing income" [average 16]:
        if income is missing then 13 because "Income is missing"  [rows 270]
        if income > 60000 then 46  [rows 418]
        if income > 40000 then 23  [rows 706]
        if income > 28000 then 12 because "Income is above 28000 and at most 40000"  [rows 724]
        otherwise 0 because "Income is at most 28000"  [rows 852]
    factor "Grade" [average 13.9]:
        if grade in ("A", "B") then 25  [rows 1498]
        if grade = "C" then 5 because "Grade is C"  [rows 750]
        otherwise 0 because "Grade is D or unknown"  [rows 722]

decide bad:
    rule cut_off: if points < 510 then "yes"  [counts {"no": 455, "yes": 485}]
    otherwise "no"  [counts {"no": 1750, "yes": 280}]
