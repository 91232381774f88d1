format: rulegen
version: 1
generator: "Written by rulegen export from quantity.rules"
statements:
- statement: target
  name: body_mass_g
  type: number
- statement: input
  name: bill_depth_mm
  type: number
  low: 13.1
  high: 21.5
- statement: input
  name: bill_length_mm
  type: number
  low: 32.1
  high: 59.6
- statement: input
  name: flipper_length_mm
  type: number
  low: 172
  high: 231
- statement: input
  name: island
  type: category
  categories:
  - Biscoe
  - Dream
  - Torgersen
- statement: input
  name: sex
  type: category
  categories:
  - female
  - male
  missing_rate: 0.0263
- statement: input
  name: species
  type: category
  categories:
  - Adelie
  - Chinstrap
  - Gentoo
- statement: input
  name: year
  type: number
  low: 2007
  high: 2009
- statement: learned
  settings:
    method: points
    rows: "342"
    hash: ae0ce297f6cb
- statement: rule
  name: p1
  condition:
    name: flipper_length_mm
    test: "<="
    value: 185
    type: number
  concludes: body_mass_g
  outcome:
    number: 100
  sign: "-="
  measures:
    matched: 41
    decided: 41
    stamp: f1adgg
- statement: rule
  name: p2
  condition:
    name: flipper_length_mm
    test: ">"
    value: 197
    type: number
  concludes: body_mass_g
  outcome:
    number: 200
  sign: "+="
  measures:
    matched: 166
    decided: 166
    stamp: "107fgg"
- statement: rule
  name: p3
  condition:
    name: flipper_length_mm
    test: ">"
    value: 200
    type: number
  concludes: body_mass_g
  outcome:
    number: 140
  sign: "+="
  measures:
    matched: 148
    decided: 148
    stamp: cb1cgg
- statement: rule
  name: p4
  condition:
    name: flipper_length_mm
    test: ">"
    value: 210
    type: number
  concludes: body_mass_g
  outcome:
    number: 240
  sign: "+="
  measures:
    matched: 100
    decided: 100
    stamp: "72dbgg"
- statement: rule
  name: p5
  condition:
    name: flipper_length_mm
    test: ">"
    value: 215
    type: number
  concludes: body_mass_g
  outcome:
    number: 140
  sign: "-="
  measures:
    matched: 67
    decided: 67
    stamp: "2cd4gg"
- statement: rule
  name: p6
  condition:
    name: flipper_length_mm
    test: ">"
    value: 216
    type: number
  concludes: body_mass_g
  outcome:
    number: 230
  sign: "+="
  measures:
    matched: 59
    decided: 59
    stamp: dfefgg
- statement: rule
  name: p7
  condition:
    name: species
    test: "="
    value: Gentoo
    type: text
  concludes: body_mass_g
  outcome:
    number: 430
  sign: "+="
  measures:
    matched: 123
    decided: 123
    stamp: "65b3gg"
- statement: rule
  name: p8
  condition:
    name: species
    test: "="
    value: Chinstrap
    type: text
  concludes: body_mass_g
  outcome:
    number: 150
  sign: "-="
  measures:
    matched: 68
    decided: 68
    stamp: dfddgg
- statement: rule
  name: p9
  condition:
    name: bill_length_mm
    test: "<="
    value: 39
    type: number
  concludes: body_mass_g
  outcome:
    number: 190
  sign: "-="
  measures:
    matched: 82
    decided: 82
    stamp: a0abgg
- statement: rule
  name: p10
  condition:
    name: bill_length_mm
    test: "<="
    value: 42
    type: number
  concludes: body_mass_g
  outcome:
    number: 180
  sign: "-="
  measures:
    matched: 139
    decided: 139
    stamp: "1a9bgg"
- statement: rule
  name: p11
  condition:
    name: bill_length_mm
    test: ">"
    value: 47
    type: number
  concludes: body_mass_g
  outcome:
    number: 160
  sign: "+="
  measures:
    matched: 107
    decided: 107
    stamp: c57cgg
- statement: rule
  name: p12
  condition:
    all:
    - name: bill_length_mm
      test: ">"
      value: 40
      type: number
    - name: island
      test: "="
      value: Dream
      type: text
  concludes: body_mass_g
  outcome:
    number: 220
  sign: "-="
  measures:
    matched: 85
    decided: 85
    stamp: f8e1gg
- statement: rule
  name: p13
  condition:
    all:
    - name: bill_length_mm
      test: ">"
      value: 48
      type: number
    - name: island
      test: "!="
      value: Biscoe
      type: text
  concludes: body_mass_g
  outcome:
    number: 290
  sign: "-="
  measures:
    matched: 41
    decided: 41
    stamp: "4433gg"
- statement: rule
  name: p14
  condition:
    name: sex
    test: "="
    value: male
    type: text
  concludes: body_mass_g
  outcome:
    number: 280
  sign: "+="
  measures:
    matched: 168
    decided: 168
    stamp: afe1gg
- statement: rule
  name: p15
  condition:
    name: bill_depth_mm
    test: "<="
    value: 16
    type: number
  concludes: body_mass_g
  outcome:
    number: 100
  sign: "-="
  measures:
    matched: 107
    decided: 107
    stamp: "3292gg"
- statement: rule
  name: p16
  condition:
    name: bill_depth_mm
    test: "<="
    value: 17
    type: number
  concludes: body_mass_g
  outcome:
    number: 80
  sign: "-="
  measures:
    matched: 152
    decided: 152
    stamp: c2a1gg
- statement: rule
  name: p17
  condition:
    name: bill_depth_mm
    test: ">"
    value: 19.5
    type: number
  concludes: body_mass_g
  outcome:
    number: 150
  sign: "+="
  measures:
    matched: 34
    decided: 34
    stamp: "9a12gg"
- statement: rule
  name: p18
  condition:
    all:
    - name: bill_depth_mm
      test: "<="
      value: 18.5
      type: number
    - name: sex
      test: "="
      value: male
      type: text
  concludes: body_mass_g
  outcome:
    number: 220
  sign: "+="
  measures:
    matched: 91
    decided: 91
    stamp: "0a56gg"
- statement: rule
  name: p19
  condition:
    all:
    - name: island
      test: "="
      value: Torgersen
      type: text
    - name: year
      test: ">"
      value: 2008
      type: number
  concludes: body_mass_g
  outcome:
    number: 280
  sign: "-="
  measures:
    matched: 16
    decided: 16
    stamp: "1597gg"
- statement: rule
  name: p20
  condition:
    all:
    - name: bill_depth_mm
      test: "<="
      value: 18.5
      type: number
    - name: bill_length_mm
      test: "<="
      value: 45
      type: number
  concludes: body_mass_g
  outcome:
    number: 120
  sign: "-="
  measures:
    matched: 116
    decided: 116
    stamp: db05gg
- statement: default
  concludes: body_mass_g
  outcome:
    number: 3920
  measures:
    matched: 342
    decided: 342
    stamp: f646gg
