# Each factor adds the points of its first line that holds. More points mean less risk.
# A test on a missing value never holds, except `is missing`.
# A row's reasons are the factors on which it falls furthest short of the best line.
rulec 2

predict bad: one of "no", "yes"

input age: number
input income: number
input employment: one of "employed", "retired", "self-employed", "unemployed"
input grade: ordered "E", "D", "C", "B", "A"
input arrears: number
input applied: timestamp

missing "-1" in arrears
monotone grade down

score points from 151 [odds 20 of "no" at 500, doubled by 40]:
    keep factor "Young":
        if age < 21 then -10
        otherwise 0
    factor "Low or missing income":
        if income > 65000 then 89
        if income >= 30000 then 74
        otherwise 0
    factor "Hour of applied":
        if hour(applied) > 4 then 85
        otherwise 0
    factor "Low grade":
        if grade >= "C" then 68
        otherwise 0
    factor "High arrears":
        if arrears > 0 then 0
        otherwise 63
    factor "Employment: unemployed":
        if employment = "unemployed" then 0
        otherwise 41

decide bad:
    if points < 400 then "yes"  [counts {"no": 625, "yes": 660}]
    otherwise "no"  [counts {"no": 1092, "yes": 123}]
