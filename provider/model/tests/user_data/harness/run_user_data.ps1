# Parses and runs user data, and prints nothing but its errors.
param($Path)

$tokens = $errors = $null
$null = [Management.Automation.Language.Parser]::ParseFile($Path, [ref]$tokens, [ref]$errors)
# Nodes have Windows PowerShell 5.1, which lacks these operators.
$tooNew = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket'
$refused = @($errors) + @($tokens | Where-Object Kind -In $tooNew)
if ($refused) { throw "Windows PowerShell could not parse this: $refused" }

$env:ProgramData = '/ProgramData'
$env:ProgramFiles = '/ProgramFiles'
function Get-Service($Name) { [pscustomobject]@{ Name = $Name; Status = 'Running' } }
function Restart-Service { process { record Restart-Service $_.Name } }

try { & $Path 2>&1 | ForEach-Object ToString } catch { "$_" }
