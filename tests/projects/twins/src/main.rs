unsafe extern "C" {
    fn a_calls() -> i32;
    fn b_calls() -> i32;
    fn a_run(n: i32) -> i32;
    fn b_run(n: i32) -> i32;
}

fn main() {
    unsafe {
        println!("calls {} {} {}", a_calls(), a_calls(), b_calls());
        println!("sums {} {}", a_run(10), b_run(10));
    }
}
