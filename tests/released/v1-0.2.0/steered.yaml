format: rulegen
version: 1
generator: "Written by rulegen export from steered.rules"
statements:
- statement: target
  name: outcome
  type: category
  categories:
  - bad
  - good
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
  ranked: true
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
- statement: learned
  settings:
    method: pooled
    min_recall:
      bad: "0.6"
    positive: bad
    max_inputs: "5"
    monotone:
      late_payments: up
    step:
      age: "5"
    rows: "4000"
    hash: a29658d42399
- statement: let
  name: dti
  formula:
    function: "/"
    arguments:
    - name: debt_payments
    - name: income
- statement: rule
  name: r1
  condition:
    all:
    - name: dti
      test: ">"
      value: 0.2934
      type: number
    - name: grade
      test: ">="
      value: D
      type: text
  concludes: outcome
  outcome: bad
  measures:
    accuracy: 0.4242
    matched: 356
    correct: 151
    decided: 356
    stamp: "027fgg"
- statement: rule
  name: r2
  condition:
    name: dti
    test: ">"
    value: 0.507
    type: number
  concludes: outcome
  outcome: bad
  measures:
    accuracy: 0.3804
    matched: 255
    correct: 97
    decided: 192
    classes:
      bad: 61
      good: 131
    stamp: "1501xn"
- statement: rule
  name: r3
  condition:
    all:
    - name: dti
      test: ">"
      value: 0.31743
      type: number
    - name: housing
      test: "="
      value: rent
      type: text
  concludes: outcome
  outcome: bad
  measures:
    accuracy: 0.3143
    matched: 474
    correct: 149
    decided: 289
    classes:
      bad: 78
      good: 211
    stamp: "2763sv"
- statement: rule
  name: r4
  condition:
    all:
    - name: grade
      test: ">="
      value: C
      type: text
    - name: late_payments
      test: ">"
      value: 0.0
      type: number
  concludes: outcome
  outcome: bad
  measures:
    accuracy: 0.314
    matched: 758
    correct: 238
    decided: 523
    classes:
      bad: 121
      good: 402
    stamp: "3d30xz"
- statement: default
  concludes: outcome
  outcome: good
  measures:
    accuracy: 0.9182
    matched: 2640
    correct: 2424
    decided: 2640
    stamp: "1884qw"
