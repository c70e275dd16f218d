# rulec digest 4b032773c2dc5833. Once this file is edited rulec will not replace it unasked.
# Each factor adds the points of its first line that holds. More points mean less risk.
# A test on a missing value never holds, except `is missing`.
# A row's reasons are the lines on which it falls furthest short of their factor's average.
rulec 3

predict defaulted: one of "no", "yes"

input age: number
input debt: number
input years_employed: number
input housing: one of "family", "own", "rent" or other
input purpose: one of "business", "car", "debt", "home", "other" or other
input months_since_arrears: number

monotone age down
monotone debt up
monotone years_employed down

score points from 421 [odds 50 of "no" at 600, doubled by 20]
    [average 551.7, bands {433: 820, 518: 832, 531: 803, 540: 888, 547: 723, 554: 915, 561: 633,
        568: 862, 576: 747, 584: 777}]:
    factor "High debt" [average 27.5]:
        if debt <= 4000 then 52  [rows 1164]
        if debt <= 9000 then 37  [rows 2354]
        if debt <= 13800 then 25 because "Debt is above 9000 and at most 13800"  [rows 1723]
        if debt <= 20000 then 18 because "Debt is above 13800 and at most 20000"  [rows 1353]
        if debt <= 23500 then 11 because "Debt is above 20000 and at most 23500"  [rows 422]
        otherwise 0 because "Debt is above 23500 or missing"  [rows 984]
    factor "Months since arrears" [average 39.8]:
        if months_since_arrears = -9 then 49  [rows 4762]
        if months_since_arrears >= 25
        then 33 because "Months since arrears is at least 25"  [rows 1859]
        if months_since_arrears > 13
        then 26 because "Months since arrears is above 13 and below 25"  [rows 628]
        if months_since_arrears > 5
        then 17 because "Months since arrears is above 5 and at most 13"  [rows 428]
        otherwise 0 because "Months since arrears is at most 5 or missing"  [rows 323]
    factor "Low or missing years employed" [average 24.7]:
        if years_employed is missing then 0 because "Years employed is missing"  [rows 680]
        if years_employed > 4 then 35  [rows 3120]
        if years_employed > 1 then 27  [rows 2087]
        if years_employed > 0 then 19 because "Years employed is above 0 and at most 1"  [rows 976]
        otherwise 12 because "Years employed is at most 0"  [rows 1137]
    factor "Purpose" [average 19.2]:
        if purpose in ("car", "home", "other") then 27  [rows 4918]
        if purpose = "debt" then 14 because "Purpose is debt"  [rows 1495]
        otherwise 0 because "Purpose is business or unknown"  [rows 1587]
    factor "Housing: rent" [average 8.3]:
        if housing in ("family", "own") then 14  [rows 4770]
        otherwise 0 because "Housing is rent or unknown"  [rows 3230]
    factor "Low age" [average 11.2]:
        if age > 25 then 12  [rows 7459]
        otherwise 0 because "Age is at most 25 or missing"  [rows 541]

decide defaulted:
    rule cut_off: if points < 529 then "yes"  [counts {"no": 1015, "yes": 493}]
    otherwise "no"  [counts {"no": 5977, "yes": 515}]
