format: rulegen
version: 1
generator: "Written by rulegen export from policy.rules"
header:
- text: " A made-up lending policy: a debt ratio, a risk score with its reasons, a decision and a fee."
statements:
- statement: target
  name: decision
  type: category
  categories:
  - approve
  - refer
  - decline
- statement: output
  name: fee
  type: number
- statement: output
  name: risk
  type: number
- statement: output
  name: reasons
  type: list
- statement: input
  name: debt
  type: number
  question: "Monthly debt repayments?"
- statement: input
  name: income
  type: number
  question: "Monthly income after tax?"
- statement: input
  name: dependants
  type: integer
  question: "How many dependants?"
- statement: input
  name: homeowner
  type: boolean
  question: "Does the applicant own a home?"
- statement: input
  name: grade
  type: category
  categories:
  - A
  - B
  - C
  - D
  ranked: true
  question: "Credit grade?"
- statement: input
  name: applied
  type: date
  question: "Date of the application?"
- statement: input
  name: opened
  type: date
  question: "When was the account opened?"
- statement: input
  name: hour
  type: time
  question: "Time of the application?"
- statement: let
  name: dti
  formula:
    function: "/"
    arguments:
    - name: debt
    - name: income
- statement: rule
  name: high_debt
  condition:
    name: dti
    test: ">"
    value: 0.4
    type: number
  concludes: risk
  outcome:
    number: 3
  sign: "+="
  also:
  - concludes: reasons
    outcome: "High debt"
    sign: "+="
- statement: rule
  name: large_household
  condition:
    all:
    - not:
        name: homeowner
        test: "="
        value: 'True'
        alone: true
        type: text
    - name: dependants
      test: ">="
      value: 3
      type: number
  concludes: risk
  outcome:
    number: 1
  sign: "+="
  also:
  - concludes: reasons
    outcome: "Large rented household"
    sign: "+="
- statement: rule
  name: new_account
  condition:
    sides:
    - function: "-"
      arguments:
      - name: applied
      - name: opened
    - number: 90
    tests:
    - "<"
  concludes: risk
  outcome:
    number: 2
  sign: "+="
  also:
  - concludes: reasons
    outcome: "New account"
    sign: "+="
- statement: rule
  name: night
  condition:
    name: hour
    test: "<"
    value: "06:00:00"
    type: time
  concludes: risk
  outcome:
    number: 0.5
  sign: "+="
  also:
  - concludes: reasons
    outcome: "Applied at night"
    sign: "+="
- statement: rule
  name: too_risky
  condition:
    any:
    - name: risk
      test: ">="
      value: 5
      type: number
    - sides:
      - name: debt
      - name: income
      tests:
      - ">"
  concludes: decision
  outcome: decline
  also:
  - concludes: fee
    outcome:
      number: 0.0
    sign: "="
- statement: rule
  name: second_look
  condition:
    any:
    - name: risk
      test: ">="
      value: 2
      type: number
    - name: grade
      test: ">"
      value: B
      type: text
  concludes: decision
  outcome: refer
  also:
  - concludes: fee
    outcome:
      function: max
      arguments:
      - number: 20
      - function: round
        arguments:
        - function: "*"
          arguments:
          - name: debt
          - number: 0.01
        - number: 2
    sign: "="
- statement: default
  concludes: decision
  outcome: approve
  also:
  - concludes: fee
    outcome:
      number: 10
    sign: "="
