fn main() {
    assert!(std::process::Command::new("cudapack").args(["emit", "cargo"]).status().unwrap().success());
}
