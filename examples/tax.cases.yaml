facts: {pension_paid: 0, born: 1980-06-15, year_end: 2025-04-05, paid_on: 2025-05-05, code: 1257L}
cases:
- name: the basic bracket
  facts: {salary: 30000}
  expect: {total: 3486, late: false}
- name: half a penny rounds up
  facts: {salary: 125140.10}
  expect: {tax: 42516.05}
- name: 66 on the last day of the year
  facts: {salary: 30000, born: 1959-04-05}
  expect: {age: 66, total: 3286}
- name: a second job
  facts: {salary: 1000.10, code: BR1}
  expect: 200.02
- name: a deadline on a Saturday moves to Monday
  facts: {salary: 30000, year_end: 2024-04-04, paid_on: 2024-05-06}
  expect: {due: 2024-05-06, late: false}
- name: two months late
  facts: {salary: 30000, paid_on: 2025-07-05}
  expect: {late: true, interest: 42.53, penalty: 50, total: 3578.53}
