format: rulegen
version: 1
generator: "Written by rulegen export from score.rules"
statements:
- statement: target
  name: outcome
  type: category
  categories:
  - bad
  - good
- statement: output
  name: score
  type: number
- statement: output
  name: probability
  type: number
- statement: input
  name: debt_payments
  type: number
  low: 20
  high: 3800
- statement: input
  name: grade
  type: category
  categories:
  - A
  - B
  - C
  - D
  - E
- statement: input
  name: housing
  type: category
  categories:
  - mortgage
  - own
  - rent
- statement: input
  name: income
  type: number
  low: 640
  high: 10150
- statement: input
  name: late_payments
  type: number
  low: 0.0
  high: 6
- statement: input
  name: purpose
  type: category
  categories:
  - business
  - car
  - holiday
  - home
- statement: input
  name: years_employed
  type: number
  missing_rate: 0.0425
  low: 0.0
  high: 27
- statement: learned
  settings:
    method: points
    max_rate:
      bad: "0.15"
    positive: bad
    rows: "4000"
    hash: "094aa14b72bb"
- statement: rule
  name: p1
  condition:
    name: debt_payments
    test: "<="
    value: 400
    type: number
  concludes: score
  outcome:
    number: 4
  sign: "-="
  measures:
    matched: 934
    decided: 934
    stamp: "779dgg"
- statement: rule
  name: p2
  condition:
    name: debt_payments
    test: "<="
    value: 550
    type: number
  concludes: score
  outcome:
    number: 2
  sign: "-="
  measures:
    matched: 1440
    decided: 1440
    stamp: "1ca6gg"
- statement: rule
  name: p3
  condition:
    name: debt_payments
    test: ">"
    value: 850
    type: number
  concludes: score
  outcome:
    number: 5
  sign: "+="
  measures:
    matched: 1647
    decided: 1647
    stamp: "12e9gg"
- statement: rule
  name: p4
  condition:
    name: debt_payments
    test: ">"
    value: 1050
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "+="
  measures:
    matched: 1204
    decided: 1204
    stamp: caa6gg
- statement: rule
  name: p5
  condition:
    name: debt_payments
    test: ">"
    value: 1400
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "+="
  measures:
    matched: 657
    decided: 657
    stamp: "9a46gg"
- statement: rule
  name: p6
  condition:
    name: debt_payments
    test: ">"
    value: 1500
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "+="
  measures:
    matched: 557
    decided: 557
    stamp: c4b4gg
- statement: rule
  name: p7
  condition:
    name: income
    test: "<="
    value: 2000
    type: number
  concludes: score
  outcome:
    number: 2
  sign: "+="
  measures:
    matched: 704
    decided: 704
    stamp: "1c64gg"
- statement: rule
  name: p8
  condition:
    name: income
    test: "<="
    value: 2700
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "+="
  measures:
    matched: 1608
    decided: 1608
    stamp: a0d4gg
- statement: rule
  name: p9
  condition:
    name: income
    test: ">"
    value: 3200
    type: number
  concludes: score
  outcome:
    number: 2
  sign: "-="
  measures:
    matched: 1789
    decided: 1789
    stamp: "5a7agg"
- statement: rule
  name: p10
  condition:
    name: income
    test: ">"
    value: 4100
    type: number
  concludes: score
  outcome:
    number: 4
  sign: "-="
  measures:
    matched: 999
    decided: 999
    stamp: "4b91gg"
- statement: rule
  name: p11
  condition:
    name: income
    test: ">"
    value: 6100
    type: number
  concludes: score
  outcome:
    number: 4
  sign: "-="
  measures:
    matched: 215
    decided: 215
    stamp: "4766gg"
- statement: rule
  name: p12
  condition:
    name: grade
    test: "="
    value: E
    type: text
  concludes: score
  outcome:
    number: 8
  sign: "+="
  measures:
    matched: 204
    decided: 204
    stamp: "601bgg"
- statement: rule
  name: p13
  condition:
    name: grade
    test: "="
    value: D
    type: text
  concludes: score
  outcome:
    number: 5
  sign: "+="
  measures:
    matched: 695
    decided: 695
    stamp: d25cgg
- statement: rule
  name: p14
  condition:
    name: grade
    test: "="
    value: B
    type: text
  concludes: score
  outcome:
    number: 3
  sign: "-="
  measures:
    matched: 1210
    decided: 1210
    stamp: "684cgg"
- statement: rule
  name: p15
  condition:
    name: grade
    test: "="
    value: A
    type: text
  concludes: score
  outcome:
    number: 6
  sign: "-="
  measures:
    matched: 601
    decided: 601
    stamp: "19adgg"
- statement: rule
  name: p16
  condition:
    name: late_payments
    test: ">"
    value: 0.0
    type: number
  concludes: score
  outcome:
    number: 4
  sign: "+="
  measures:
    matched: 1194
    decided: 1194
    stamp: "9569gg"
- statement: rule
  name: p17
  condition:
    name: late_payments
    test: ">"
    value: 1
    type: number
  concludes: score
  outcome:
    number: 6
  sign: "+="
  measures:
    matched: 471
    decided: 471
    stamp: "704cgg"
- statement: rule
  name: p18
  condition:
    name: late_payments
    test: ">"
    value: 2
    type: number
  concludes: score
  outcome:
    number: 4
  sign: "+="
  measures:
    matched: 206
    decided: 206
    stamp: "5cf4gg"
- statement: rule
  name: p19
  condition:
    name: years_employed
    test: "<="
    value: 2
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "+="
  measures:
    matched: 1677
    decided: 1677
    stamp: a253gg
- statement: rule
  name: p20
  condition:
    name: years_employed
    test: ">"
    value: 1
    type: number
  concludes: score
  outcome:
    number: 3
  sign: "-="
  measures:
    matched: 2599
    decided: 2599
    stamp: ca48gg
- statement: rule
  name: p21
  condition:
    name: housing
    test: "="
    value: rent
    type: text
  concludes: score
  outcome:
    number: 4
  sign: "+="
  measures:
    matched: 1388
    decided: 1388
    stamp: "665fgg"
- statement: rule
  name: p22
  condition:
    name: purpose
    test: "="
    value: business
    type: text
  concludes: score
  outcome:
    number: 5
  sign: "+="
  measures:
    matched: 409
    decided: 409
    stamp: "6f35gg"
- statement: let
  name: probability
  formula:
    function: "/"
    arguments:
    - number: 1
    - function: "+"
      arguments:
      - number: 1
      - function: exp
        arguments:
        - function: "/"
          arguments:
          - function: neg
            arguments:
            - function: "-"
              arguments:
              - name: score
              - number: 23.9
          - number: 10
- statement: rule
  name: high
  condition:
    name: score
    test: ">="
    value: 15
    type: number
  concludes: outcome
  outcome: bad
  measures:
    accuracy: 0.4549
    matched: 554
    correct: 252
    decided: 554
    stamp: "96d8gg"
- statement: default
  concludes: outcome
  outcome: good
  measures:
    accuracy: 0.8912
    matched: 3446
    correct: 3071
    decided: 3446
    stamp: "1884qy"
